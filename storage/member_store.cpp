#include "storage/member_store.hpp"

#include "model/bytes.hpp"
#include "storage/keys.hpp"
#include "storage/reader.hpp"

namespace sectional {
namespace {

constexpr const char* kCopies = "mc";
constexpr const char* kMirror = "mk";

std::string key_of(const CopyRecord& copy) {
  return kCopies + keys::shard(copy.id);
}

template <class Use>
void for_each_key(Engine& engine, const char* prefix, Use use) {
  auto budget = Budget::unlimited();
  Reader reader(engine, budget);
  Cursor cursor(reader, Family::catalog, prefix);
  for (cursor.seek(KeyRange::all()); cursor.next();) use(cursor.key(), cursor.value());
}

}  // namespace

MemberStore::Mirror MemberStore::mirror() const {
  Mirror mirror;
  for_each_key(engine_, kMirror, [&](std::string_view key, std::string_view value) { mirror.emplace(key, value); });
  return mirror;
}

void MemberStore::change_mirror(const std::map<std::string, std::optional<std::string>>& changes,
                                Durability durability) {
  Batch batch(engine_);
  for (const auto& [key, value] : changes) {
    value ? batch.put(Family::catalog, kMirror + key, *value) : batch.erase(Family::catalog, kMirror + key);
  }
  batch.commit(durability);
}

std::vector<CopyRecord> MemberStore::copies() const {
  std::vector<CopyRecord> copies;
  for_each_key(engine_, kCopies, [&](std::string_view key, std::string_view stored) {
    ByteReader value(stored);
    copies.push_back({std::string(value.sized()), value.varint(), value.varint(), ShardId{ByteReader(key).fixed64()}});
  });
  return copies;
}

std::vector<ShardId> MemberStore::reserve_shards(std::size_t count) {
  const std::lock_guard lock(reserve_mutex_);
  std::vector<ShardId> ids;
  for (const auto& place : catalog_.reserve_shards(std::vector(count, HashRange::all()))) ids.push_back(place.id);
  return ids;
}

void MemberStore::add_copy(Batch& batch, const CopyRecord& copy) {
  std::string value;
  put_sized(value, copy.database);
  put_varint(value, copy.number);
  put_varint(value, copy.since);
  batch.put(Family::catalog, key_of(copy), value);
  CatalogStore::set_dropped(batch, copy.id, false);
}

void MemberStore::remove_copy(Batch& batch, const CopyRecord& copy) {
  batch.erase(Family::catalog, key_of(copy));
  CatalogStore::set_dropped(batch, copy.id, true);
}

}  // namespace sectional
