#include "server/read/partition_health.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/settings.hpp"

namespace sectional {
namespace {

constexpr std::size_t kListed = 10;
constexpr std::uint64_t kGigabyte = 1'000'000'000;
constexpr std::uint64_t kLargeShardBytes = 100 * kGigabyte;
constexpr std::size_t kMostShardsForGlobalIndexes = 16;

std::vector<IndexCost> index_costs(const DesignSet& designs, const ShardSpan& shards, Budget& budget) {
  std::vector<IndexCost> costs;
  for (const auto& [id, design] : designs.documents()) {
    for (const auto& index : design->indexes) {
      const auto state = shards.index_status(index.definition->id(), budget).state;
      costs.push_back({index, design->options.partitioned, state.rows, state.bytes, state.microseconds});
    }
  }
  return costs;
}

std::uint64_t bytes_in(const ShardLoad& shard) {
  return shard.counters.active_bytes;
}

/// Adds the findings that are only warnings, and do not make the partition key a poor one.
void add_warnings(PartitionHealth& health, std::uint64_t size_limit) {
  const auto& fullest = health.shape.most_bytes;
  if (size_limit > 0 && fullest.amount > size_limit - size_limit / 5) {
    health.findings.push_back({"near_size_limit", "The partition \"" + excerpt(fullest.key, 60) + "\" is at " +
                                                      percent_text(fullest.amount, size_limit) +
                                                      " of its size limit, and stops growing there. Delete from it, "
                                                      "or raise couchdb/max_partition_size."});
  }
  const auto& largest = *std::ranges::max_element(health.shards, {}, bytes_in);
  if (bytes_in(largest) > kLargeShardBytes) {
    health.findings.push_back({"large_shard", "The shard " + largest.range.text() + " holds " +
                                                  std::to_string(bytes_in(largest) / kGigabyte) +
                                                  " GB, and past 100 GB a shard is slow to move and to compact. "
                                                  "Split it, or resize the database."});
  }
  const auto global = std::ranges::count(health.indexes, false, &IndexCost::partitioned);
  if (global > 0 && health.shards.size() > kMostShardsForGlobalIndexes) {
    health.findings.push_back({"global_fan_out", "Every query of a global index asks all " +
                                                     std::to_string(health.shards.size()) +
                                                     " shards. Make the indexes partitioned, or resize the database "
                                                     "to 16 shards or fewer."});
  }
}

}  // namespace

PartitionList list_partitions(const Database& database, const PartitionsRequest& request, Budget& budget) {
  return {database.counters(Scope(), budget).partitions.known, database.shards().partitions(request, budget)};
}

PartitionHealth assess_partitions(const Database& database, RecentTraffic traffic, Budget& budget) {
  const auto layout = database.layout();
  const ShardSpan shards(layout);
  PartitionHealth health;
  Counters sum;
  for (std::size_t i = 0; i < layout->shards.size(); ++i) {
    health.shards.push_back({layout->places[i].range, layout->shards[i]->counters(Scope(), budget)});
    sum += health.shards.back().counters;
  }
  const auto [least, most] = std::ranges::minmax(health.shards, {}, bytes_in);
  if (bytes_in(most) > 0) {
    health.shard_imbalance = 1 - static_cast<double>(bytes_in(least)) / static_cast<double>(bytes_in(most));
  }
  health.hottest = std::move(traffic.hottest);
  health.hottest.resize(std::min(health.hottest.size(), kListed));
  health.largest = shards.partitions({PartitionOrder::bytes, kListed}, budget);
  health.indexes = index_costs(*database.designs(), shards, budget);

  auto& shape = health.shape;
  shape = {sum.partitions.live, sum.partitions.singletons, sum.documents, sum.external_bytes, traffic.requests};
  for (const auto& row : shards.partitions({PartitionOrder::documents, 1}, budget)) {
    shape.most_documents = {row.key, row.counters.documents};
  }
  if (!health.largest.empty()) {
    shape.most_bytes = {health.largest.front().key, health.largest.front().counters.external_bytes};
  }
  if (!health.hottest.empty()) shape.most_requests = health.hottest.front();
  health.findings = assess_key(shape);
  health.is_good = health.findings.empty();
  add_warnings(health, database.settings().max_partition_size());
  return health;
}

}  // namespace sectional
