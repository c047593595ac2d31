#pragma once

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/listener.h>

#include <mutex>
#include <vector>

namespace sectional {

/// Keeps the block cache from growing far past the data. RocksDB 7.8 leaves the blocks of a deleted file in the cache
/// until others need their room, so steady changes to a small store would fill a cache of any size.
class CacheLimit final : public rocksdb::EventListener {
 public:
  /// The cache never gets more than the capacity that it has now.
  explicit CacheLimit(std::shared_ptr<rocksdb::Cache> cache) : cache_(std::move(cache)), most_(cache_->GetCapacity()) {}

  /// Starts to follow the size of these families.
  void watch(rocksdb::DB& db, std::vector<rocksdb::ColumnFamilyHandle*> families);
  /// Call it before the families' handles are destroyed.
  void stop();

  void OnFlushCompleted(rocksdb::DB* db, const rocksdb::FlushJobInfo& /*job*/) override { adjust(*db); }
  void OnCompactionCompleted(rocksdb::DB* db, const rocksdb::CompactionJobInfo& /*job*/) override { adjust(*db); }

 private:
  void adjust(rocksdb::DB& db);
  std::uint64_t bytes_to_cache(rocksdb::DB& db) const;

  const std::shared_ptr<rocksdb::Cache> cache_;
  const std::uint64_t most_;
  std::mutex mutex_;
  std::vector<rocksdb::ColumnFamilyHandle*> families_;
};

}  // namespace sectional
