#pragma once

#include "base/async/thread_pool.hpp"
#include "storage/catalog/catalog_store.hpp"

namespace sectional {

/// Erases the data of shards that are marked as dropped, in the background. On a full disk it retries. A shard that is
/// not erased keeps its mark, and is erased after the next start. The reclaimer must outlive every shard. Any thread
/// may call it.
class Reclaimer {
 public:
  /// Starts erasing the shards that the store already marks as dropped.
  explicit Reclaimer(CatalogStore& store);

  /// Queues the erasure of a shard that is not open.
  void erase(ShardId shard);

 private:
  CatalogStore& store_;
  ThreadPool thread_{1, 1 << 20};
};

}  // namespace sectional
