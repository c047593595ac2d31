#include "cli/advice/sizing.hpp"

#include <algorithm>
#include <cmath>

namespace sectional {
namespace {

constexpr std::uint64_t kGigabyte = 1'000'000'000;

std::uint64_t divide_up(std::uint64_t amount, std::uint64_t parts) {
  return amount / parts + (amount % parts != 0 ? 1 : 0);
}

}  // namespace

SizingRule SizingRule::for_partition_queries() {
  return {{100 * kGigabyte}, {8, 23, 59, 97, 193, 389, kMostShards}};
}

SizingRule SizingRule::for_global_queries() {
  return {{20 * kGigabyte}, {1, 2, 4, 8, 16, 32, 64, 128, 256, 512}};
}

ShardCount count_shards(ByteSize total, std::uint64_t replicas, const SizingRule& rule) {
  const auto minimum = divide_up(divide_up(total.bytes, replicas), rule.shard_limit.bytes);
  const auto databases = divide_up(minimum, rule.counts.back());
  return {minimum, *std::ranges::lower_bound(rule.counts, divide_up(minimum, databases)), databases};
}

Placement place_shards(std::uint64_t shards, std::uint64_t nodes) {
  std::vector<std::uint64_t> counts(nodes, shards / nodes);
  for (std::uint64_t node = 0; node < shards % nodes; ++node) ++counts[node];
  const auto imbalance = static_cast<double>(counts.front() - counts.back()) / static_cast<double>(counts.front());
  return {std::move(counts), imbalance};
}

}  // namespace sectional
