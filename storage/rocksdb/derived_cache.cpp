#include "storage/engine/derived_cache.hpp"

#include <rocksdb/cache.h>

namespace sectional {
namespace {

/// RocksDB's own keys in the block cache have 16 bytes. The prefix makes ours longer, so the two never collide.
std::string key_of(std::string_view key) {
  return std::string("a note on the key ").append(key);
}

void delete_value(const rocksdb::Slice& /*key*/, void* value) {
  delete static_cast<std::string*>(value);
}

}  // namespace

std::shared_ptr<const std::string> DerivedCache::find(std::string_view key) const {
  auto* entry = cache_->Lookup(key_of(key));
  if (entry == nullptr) return nullptr;
  return {static_cast<const std::string*>(cache_->Value(entry)),
          [&cache = *cache_, entry](const std::string* /*value*/) { cache.Release(entry); }};
}

void DerivedCache::keep(std::string_view key, std::string value) const {
  value.shrink_to_fit();
  const auto bytes = sizeof value + value.size();
  cache_->Insert(key_of(key), new std::string(std::move(value)), bytes, delete_value).PermitUncheckedError();
}

}  // namespace sectional
