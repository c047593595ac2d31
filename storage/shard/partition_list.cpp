#include "storage/shard/partition_list.hpp"

#include <algorithm>
#include <set>

#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

/// Extra rows are ranked, so that a few of the largest partitions can shrink without forcing a new scan.
constexpr std::size_t kSpareRows = 24;
constexpr std::size_t kMostRemembered = 256;
/// Following a change costs about as much as scanning this many counters.
constexpr std::uint64_t kChangeCost = 16;

std::uint64_t size_in(PartitionOrder order, const Counters& counters, const PartitionUsage& usage) {
  if (order == PartitionOrder::key) return 0;
  if (order == PartitionOrder::requests) return usage.requests;
  return order == PartitionOrder::bytes ? counters.external_bytes : counters.documents;
}

bool precedes(PartitionOrder order, std::string_view key, std::uint64_t size, const PartitionRow& other) {
  const auto other_size = size_in(order, other.counters, other.usage);
  return size != other_size ? size > other_size : key < other.key;
}

/// Calls `use(key, counters)` until it returns false.
template <class Use>
void for_each_partition(ShardReader& shard, const KeyRange& range, Use use) {
  Cursor cursor(shard.reader(), Family::changes, keys::counters(shard.shard(), Scope()));
  for (cursor.seek(range.intersect({key_after(""), {}})); cursor.next();) {
    const auto counters = Counters::decode(cursor.value());
    if (counters.documents + counters.deleted > 0 && !use(cursor.key(), counters)) return;
  }
}

/// The first rows of an order, among any number that are offered.
struct Ranking {
  PartitionOrder order;
  std::size_t limit;
  std::vector<PartitionRow> rows;
  /// The best row that was dropped. Only rows that precede it are kept.
  std::optional<PartitionRow> bar;

  void offer(std::string_view key, const Counters& counters, const PartitionUsage& usage = {}) {
    if (bar && !precedes(order, key, size_in(order, counters, usage), *bar)) return;
    rows.push_back({std::string(key), counters, usage});
    if (rows.size() > 2 * limit) settle();
  }

  void settle() {
    keep_first(rows, order, limit + 1);
    if (rows.size() <= limit) return;
    bar = std::move(rows.back());
    rows.pop_back();
  }

  bool has_first(std::size_t count) const { return !bar || rows.size() >= count; }
};

std::vector<PartitionRow> list_busiest(ShardReader& shard, const PartitionsRequest& request) {
  Ranking busiest{PartitionOrder::requests, request.limit};
  Cursor cursor(shard.reader(), Family::documents, keys::usage(shard.shard()));
  for (cursor.seek(request.keys); cursor.next();)
    busiest.offer(cursor.key(), {}, PartitionUsage::decode(cursor.value()));
  busiest.settle();
  for (auto& row : busiest.rows) row.counters = shard.counters(PartitionKey::parse(row.key));
  return std::move(busiest.rows);
}

}  // namespace

void keep_first(std::vector<PartitionRow>& rows, PartitionOrder order, std::size_t limit) {
  std::ranges::sort(rows, [order](const PartitionRow& a, const PartitionRow& b) {
    return precedes(order, a.key, size_in(order, a.counters, a.usage), b);
  });
  if (rows.size() > limit) rows.resize(limit);
}

struct PartitionLister::LargestPartitions {
  Counters totals;
  Ranking by_bytes;
  Ranking by_documents;

  static LargestPartitions scan(ShardReader& shard, const Counters& totals, std::size_t limit) {
    LargestPartitions leaders{totals, {PartitionOrder::bytes, limit}, {PartitionOrder::documents, limit}};
    for_each_partition(shard, KeyRange::all(), [&](std::string_view key, const Counters& counters) {
      leaders.offer(key, counters);
      return true;
    });
    leaders.settle();
    return leaders;
  }

  /// Updates the rankings from the shard's changes. Returns false, with nothing changed, if a scan is cheaper or is
  /// needed, as after a purge, which leaves no change to follow.
  bool follow_to(ShardReader& shard, const Counters& now) {
    if (now.purges != totals.purges || now.last_sequence < totals.last_sequence) return false;
    std::set<std::string> changed;
    std::uint64_t cost = 0;
    Cursor cursor(shard.reader(), Family::changes, keys::changes(shard.shard(), Scope()));
    for (cursor.seek({keys::sequence(totals.last_sequence + 1), {}}); cursor.next();) {
      const auto partition = PartitionKey::of_document(ChangeEntry::id(cursor.value()));
      cost += partition && changed.insert(partition->text()).second ? kChangeCost : 1;
      if (cost > now.partitions.known) return false;
    }
    for (auto* ranking : {&by_bytes, &by_documents}) {
      std::erase_if(ranking->rows, [&](const PartitionRow& row) { return changed.contains(row.key); });
    }
    for (const auto& key : changed) offer(key, shard.counters(PartitionKey::parse(key)));
    settle();
    totals = now;
    return true;
  }

  const Ranking& in(PartitionOrder order) const { return order == PartitionOrder::bytes ? by_bytes : by_documents; }

  void offer(std::string_view key, const Counters& counters) {
    by_bytes.offer(key, counters);
    by_documents.offer(key, counters);
  }

  void settle() {
    by_bytes.settle();
    by_documents.settle();
  }
};

std::vector<PartitionRow> PartitionLister::list(ShardReader& shard, const PartitionsRequest& request) {
  std::vector<PartitionRow> rows;
  if (request.limit == 0) return rows;
  if (request.order == PartitionOrder::requests) return list_busiest(shard, request);
  if (request.order == PartitionOrder::key) {
    for_each_partition(shard, request.keys, [&](std::string_view key, const Counters& counters) {
      rows.push_back({std::string(key), counters});
      return rows.size() < request.limit;
    });
    return rows;
  }

  shard.reader().budget().require_blocking();
  const auto totals = shard.counters(Scope());
  std::unique_lock lock(mutex_);
  const auto known = leaders_;
  lock.unlock();
  auto leaders = known ? std::make_shared<LargestPartitions>(*known) : nullptr;
  if (!leaders || !leaders->follow_to(shard, totals) || !leaders->in(request.order).has_first(request.limit)) {
    leaders = std::make_shared<LargestPartitions>(LargestPartitions::scan(shard, totals, request.limit + kSpareRows));
  }
  rows = leaders->in(request.order).rows;
  if (rows.size() > request.limit) rows.resize(request.limit);
  // Compaction and local documents change a partition's other sizes, and leave no change to follow.
  if (known) {
    for (auto& row : rows) row.counters = shard.counters(PartitionKey::parse(row.key));
  }
  if (leaders->by_bytes.limit <= kMostRemembered && totals.partitions.known >= 4 * leaders->by_bytes.limit) {
    lock.lock();
    leaders_ = std::move(leaders);
  }
  return rows;
}

}  // namespace sectional
