#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace rocksdb {
class Cache;
}

namespace sectional {

/// What readers have worked out from stored data, kept in the block cache under its budget. A note can vanish at any
/// time, and its reader must tell whether it still holds. Any thread may call it.
class DerivedCache {
 public:
  explicit DerivedCache(std::shared_ptr<rocksdb::Cache> cache) : cache_(std::move(cache)) {}

  /// Null if there is none. It must not outlive the engine.
  std::shared_ptr<const std::string> find(std::string_view subject) const;
  void keep(std::string_view subject, std::string note) const;

 private:
  std::shared_ptr<rocksdb::Cache> cache_;
};

}  // namespace sectional
