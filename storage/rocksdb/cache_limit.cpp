#include "storage/rocksdb/cache_limit.hpp"

#include <algorithm>

namespace sectional {
namespace {

/// Room for the memtables, which are charged to the cache, and for the values of `DerivedCache`.
constexpr std::uint64_t kBytesBeyondData = 512 << 20;

}  // namespace

void CacheLimit::watch(rocksdb::DB& db, std::vector<rocksdb::ColumnFamilyHandle*> families) {
  std::unique_lock lock(mutex_);
  families_ = std::move(families);
  lock.unlock();
  adjust(db);
}

void CacheLimit::stop() {
  const std::lock_guard lock(mutex_);
  families_.clear();
}

void CacheLimit::adjust(rocksdb::DB& db) {
  const std::lock_guard lock(mutex_);
  if (!families_.empty() && most_ > kBytesBeyondData)
    cache_->SetCapacity(std::min(most_, kBytesBeyondData + bytes_to_cache(db)));
}

/// The size of all files without compression, or `most_` where that is sure to be more or cannot be read.
std::uint64_t CacheLimit::bytes_to_cache(rocksdb::DB& db) const {
  std::uint64_t compressed = 0;
  db.GetAggregatedIntProperty(rocksdb::DB::Properties::kLiveSstFilesSize, &compressed);
  if (compressed >= most_) return most_;
  std::uint64_t bytes = 0;
  for (auto* family : families_) {
    rocksdb::TablePropertiesCollection files;
    if (!db.GetPropertiesOfAllTables(family, &files).ok()) return most_;
    for (const auto& [name, file] : files)
      bytes += file->raw_key_size + file->raw_value_size + file->index_size + file->filter_size;
  }
  return bytes;
}

}  // namespace sectional
