#include "storage/catalog/member_store.hpp"

#include "base/bytes.hpp"
#include "storage/engine/reader.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr const char* kReplicas = "mc";
constexpr const char* kDesigns = "md";
constexpr const char* kMirror = "mk";
constexpr const char* kStamp = "ms";

std::string key_of(const ReplicaRecord& replica) {
  return kReplicas + keys::shard(replica.id);
}

template <class Use>
void for_each_key(Engine& engine, const std::string& prefix, Use use) {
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

StampRecord MemberStore::stamp() const {
  auto budget = Budget::unlimited();
  const auto stored = Reader(engine_, budget).get(Family::catalog, kStamp);
  if (!stored) return {};
  ByteReader value(*stored);
  return {value.varint(), value.varint() != 0};
}

void MemberStore::set_stamp(StampRecord stamp) {
  std::string value;
  put_varint(value, stamp.count);
  put_varint(value, stamp.is_closed ? 1 : 0);
  Batch batch(engine_);
  batch.put(Family::catalog, kStamp, value);
  batch.commit(Durability::synced);
}

DesignBodies MemberStore::designs(const std::string& database_uuid) const {
  DesignBodies designs;
  for_each_key(engine_, kDesigns + database_uuid,
               [&](std::string_view id, std::string_view body) { designs.emplace(id, body); });
  return designs;
}

void MemberStore::set_designs(const std::string& database_uuid, const DesignBodies& designs) {
  const auto prefix = kDesigns + database_uuid;
  auto stored = this->designs(database_uuid);
  Batch batch(engine_);
  for (const auto& [id, body] : designs) {
    if (const auto old = stored.extract(id); !old || old.mapped() != body)
      batch.put(Family::catalog, prefix + id, body);
  }
  for (const auto& [id, body] : stored) batch.erase(Family::catalog, prefix + id);
  batch.commit(Durability::logged);
}

std::set<std::string> MemberStore::databases_with_designs() const {
  std::set<std::string> uuids;
  for_each_key(engine_, kDesigns, [&](std::string_view key, std::string_view /*body*/) {
    uuids.emplace(key.substr(0, key.find(kDesignPrefix)));
  });
  return uuids;
}

std::vector<ReplicaRecord> MemberStore::replicas() const {
  std::vector<ReplicaRecord> replicas;
  for_each_key(engine_, kReplicas, [&](std::string_view key, std::string_view stored) {
    ByteReader value(stored);
    replicas.push_back(
        {std::string(value.sized()), value.varint(), value.varint(), ShardId{ByteReader(key).fixed64()}});
  });
  return replicas;
}

std::vector<ShardId> MemberStore::reserve_shards(std::size_t count) {
  const std::lock_guard lock(reserve_mutex_);
  std::vector<ShardId> ids;
  for (const auto& place : catalog_.reserve_shards(std::vector(count, HashRange::all()))) ids.push_back(place.id);
  return ids;
}

void MemberStore::add_replica(Batch& batch, const ReplicaRecord& replica) {
  std::string value;
  put_sized(value, replica.database);
  put_varint(value, replica.number);
  put_varint(value, replica.since);
  batch.put(Family::catalog, key_of(replica), value);
  CatalogStore::set_dropped(batch, replica.id, false);
}

void MemberStore::remove_replica(Batch& batch, const ReplicaRecord& replica) {
  batch.erase(Family::catalog, key_of(replica));
  CatalogStore::set_dropped(batch, replica.id, true);
}

}  // namespace sectional
