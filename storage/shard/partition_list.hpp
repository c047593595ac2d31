#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/shard/partition_usage.hpp"
#include "storage/shard/shard_store.hpp"

// Lists a shard's partitions from their counters.

namespace sectional {

struct PartitionRow {
  std::string key;
  Counters counters;
  /// It is read only for `PartitionOrder::requests`.
  PartitionUsage usage;
};

/// `bytes` and `documents` put the largest partition first, and break ties by key. `requests` does the same with the
/// busiest, and lists only partitions that have been used.
enum class PartitionOrder { key, bytes, documents, requests };

struct PartitionsRequest {
  using Answer = std::vector<PartitionRow>;

  PartitionOrder order = PartitionOrder::key;
  std::size_t limit = 0;
  /// The partition keys to list. Only the orders `key` and `requests` use it.
  KeyRange keys;
};

/// Keeps the first `limit` rows of an order, sorted.
void keep_first(std::vector<PartitionRow>& rows, PartitionOrder order, std::size_t limit);

/// Lists one shard's partitions. If they are many, it caches the largest and updates them from the shard's changes, so
/// that only the first request reads all counters. Any thread may call it.
class PartitionLister {
 public:
  /// `shard` must read from one snapshot.
  std::vector<PartitionRow> list(ShardReader& shard, const PartitionsRequest& request);

 private:
  struct LargestPartitions;
  std::mutex mutex_;
  std::shared_ptr<const LargestPartitions> leaders_;
};

}  // namespace sectional
