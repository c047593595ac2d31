#pragma once

#include "base/async/thread_pool.hpp"
#include "server/shard/stored_shard.hpp"
#include "storage/catalog/catalog_store.hpp"

namespace sectional {

/// Erases the data of shards that are marked as dropped, in the background. A full disk is waited out. A shard that
/// is not erased keeps its mark, and is erased after the next start. It must outlive every shard. Any thread may call
/// it.
class Reclaimer {
 public:
  /// Starts on those that the store has now.
  explicit Reclaimer(CatalogStore& store);

  /// Erases the shard once nothing uses it.
  void discard(StoredShard& shard);
  /// For a shard that is not open.
  void erase(ShardId shard);

 private:
  CatalogStore& store_;
  ThreadPool thread_{1, 1 << 20};
};

}  // namespace sectional
