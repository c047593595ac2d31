#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace rocksdb {
class Cache;
}

namespace sectional {

/// Caches values that readers have computed from stored data, in RocksDB's block cache and within its capacity. A value
/// can be evicted at any time and is never invalidated, so its reader must check that it is current. Any thread may
/// call it.
class DerivedCache {
 public:
  explicit DerivedCache(std::shared_ptr<rocksdb::Cache> cache) : cache_(std::move(cache)) {}

  /// The value cached under `subject`, or null. The pointer must not outlive the engine.
  std::shared_ptr<const std::string> find(std::string_view key) const;
  void keep(std::string_view key, std::string value) const;

 private:
  std::shared_ptr<rocksdb::Cache> cache_;
};

}  // namespace sectional
