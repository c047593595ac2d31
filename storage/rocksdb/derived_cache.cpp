#include "storage/engine/derived_cache.hpp"

#include <rocksdb/cache.h>

namespace sectional {
namespace {

/// RocksDB's own keys in the block cache have 16 bytes. The prefix makes ours longer, so the two never collide.
std::string key_of(std::string_view subject) {
  return std::string("a note on the key ").append(subject);
}

void delete_note(const rocksdb::Slice& /*key*/, void* note) {
  delete static_cast<std::string*>(note);
}

}  // namespace

std::shared_ptr<const std::string> DerivedCache::find(std::string_view subject) const {
  auto* entry = cache_->Lookup(key_of(subject));
  if (entry == nullptr) return nullptr;
  return {static_cast<const std::string*>(cache_->Value(entry)),
          [&cache = *cache_, entry](const std::string* /*note*/) { cache.Release(entry); }};
}

void DerivedCache::keep(std::string_view subject, std::string note) const {
  note.shrink_to_fit();
  const auto bytes = sizeof note + note.size();
  cache_->Insert(key_of(subject), new std::string(std::move(note)), bytes, delete_note).PermitUncheckedError();
}

}  // namespace sectional
