#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/shard/shard_store.hpp"

// Lists a shard's partitions from their counters.

namespace sectional {

struct PartitionRow {
  std::string key;
  Counters counters;
};

/// The last two put the largest first, and equals by key.
enum class PartitionOrder { key, bytes, documents };

struct PartitionsRequest {
  PartitionOrder order = PartitionOrder::key;
  std::size_t limit = 0;
  /// For the order by key alone.
  KeyRange keys;
};

/// Keeps the first `limit` rows of an order, sorted.
void keep_first(std::vector<PartitionRow>& rows, PartitionOrder order, std::size_t limit);

/// The largest partitions of a shard that has many are remembered, and brought up to date from its changes, so that
/// only the first request reads all counters. Any thread may call it.
class PartitionLister {
 public:
  /// `shard` must be a snapshot.
  std::vector<PartitionRow> list(ShardReader& shard, const PartitionsRequest& request);

 private:
  struct Leaders;
  std::mutex mutex_;
  std::shared_ptr<const Leaders> leaders_;
};

}  // namespace sectional
