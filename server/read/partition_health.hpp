#pragma once

#include <vector>

#include "model/key_health.hpp"
#include "server/catalog/database.hpp"

// What a database's counters and its recent traffic tell of its partitions. No document is read.

namespace sectional {

struct PartitionList {
  /// How many of the database's partitions have a document, deleted or not.
  std::uint64_t total = 0;
  std::vector<PartitionRow> rows;
};

PartitionList list_partitions(const Database& database, const PartitionsRequest& request, Budget& budget);

struct ShardLoad {
  HashRange range;
  Counters counters;
};

/// What it costs to maintain an index, summed over all shards.
struct IndexCost {
  NamedIndex index;
  bool partitioned = false;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  std::uint64_t microseconds = 0;
};

struct PartitionHealth {
  bool is_good = true;
  std::vector<Finding> findings;
  KeyShape shape;
  std::vector<PartitionRow> largest;
  std::vector<KeyShare> hottest;
  std::vector<ShardLoad> shards;
  /// How far the smallest shard's bytes fall short of the largest's, from 0 to 1.
  double shard_imbalance = 0;
  std::vector<IndexCost> indexes;
};

PartitionHealth assess_partitions(const Database& database, RecentTraffic traffic, Budget& budget);

}  // namespace sectional
