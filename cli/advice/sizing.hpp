#pragma once

#include <cstdint>
#include <vector>

#include "cli/common/byte_size.hpp"

// The arithmetic of shard counts.

namespace sectional {

/// The default of `cluster/max_q`.
inline constexpr std::uint64_t kMostShards = 997;

/// How large one replica of a shard may be, and which shard counts are worth choosing.
struct SizingRule {
  ByteSize shard_limit;
  /// The shard counts to choose from, ascending.
  std::vector<std::uint64_t> counts;

  /// OceanBase's rule, for a database that is read by partition or by id.
  static SizingRule for_partition_queries();
  /// Cloudant's rule, for a database whose queries read every shard.
  static SizingRule for_global_queries();
};

struct ShardCount {
  /// The fewest shards that keep each within the rule's limit.
  std::uint64_t minimum = 0;
  /// The number of shards to give each database.
  std::uint64_t shards = 0;
  /// How many databases to split the data among: more than one if the rule's largest count is too few.
  std::uint64_t databases = 1;
};

/// `total` is the size of the data summed over all replicas.
ShardCount count_shards(ByteSize total, std::uint64_t replicas, const SizingRule& rule);

struct Placement {
  /// How many shards each node leads, most first.
  std::vector<std::uint64_t> shards_by_node;
  /// How far the lightest node falls short of the heaviest, from 0 to 1.
  double imbalance = 0;
};

Placement place_shards(std::uint64_t shards, std::uint64_t nodes);

}  // namespace sectional
