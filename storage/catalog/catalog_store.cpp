#include "storage/catalog/catalog_store.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/json/json_view.hpp"
#include "storage/engine/reader.hpp"
#include "storage/shard/keys.hpp"
#include "storage/shard/shard_store.hpp"

namespace sectional {
namespace {

constexpr const char* kNodeUuid = "u";
constexpr const char* kNextShard = "n";
constexpr const char* kFormat1Databases = "d";
constexpr const char* kDropped = "x";
constexpr const char* kReclaimed = "z";
constexpr const char* kJobs = "j";
constexpr const char* kReplicas = "mc";
constexpr const char* kDesigns = "md";
constexpr const char* kMirror = "mk";
constexpr const char* kStamp = "ms";

template <class T>
T number(JsonView json) {
  const auto value = json.as_integer();
  if (!value) throw Error::corrupt("A database's catalog record is malformed.");
  return static_cast<T>(*value);
}

DatabaseRecord decode(std::string_view name, std::string_view stored) {
  const JsonView json(stored);
  DatabaseRecord record;
  record.name = name;
  record.created = number<std::int64_t>(json["created"]);
  record.uuid = json["uuid"].as_string();
  record.partitioned = json["partitioned"].is_true();
  record.partitioned_by_default = json["partitioned_by_default"].is_true();
  record.limits = {number<std::uint64_t>(json["revs_limit"]), number<std::uint64_t>(json["purged_infos_limit"])};
  record.security = json["security"].text();
  for (const auto shard : json["shards"].elements()) {
    record.shards.push_back(
        {number<ShardId>(shard.at(0)), {number<std::uint32_t>(shard.at(1)), number<std::uint32_t>(shard.at(2))}});
  }
  return record;
}

void set_dropped(Batch& batch, ShardId shard, bool is_dropped) {
  const auto key = kDropped + keys::shard(shard);
  is_dropped ? batch.put(Family::catalog, key, "") : batch.erase(Family::catalog, key);
}

void put_replica(Batch& batch, const ReplicaRecord& replica) {
  std::string value;
  put_sized(value, replica.database);
  put_varint(value, replica.number);
  put_varint(value, replica.since);
  batch.put(Family::catalog, kReplicas + keys::shard(replica.id), value);
}

template <class Decode>
auto read_all(Engine& engine, const std::string& prefix, Decode decode_one) {
  auto budget = Budget::unlimited();
  Reader reader(engine, budget);
  Cursor cursor(reader, Family::catalog, prefix);
  std::vector<decltype(decode_one(cursor.key(), cursor.key()))> found;
  for (cursor.seek(KeyRange::all()); cursor.next();) found.push_back(decode_one(cursor.key(), cursor.value()));
  return found;
}

std::map<std::string, std::string> read_map(Engine& engine, const std::string& prefix) {
  const auto pairs = read_all(engine, prefix, [](std::string_view key, std::string_view value) {
    return std::pair<std::string, std::string>(key, value);
  });
  return {pairs.begin(), pairs.end()};
}

}  // namespace

CatalogStore::CatalogStore(Engine& engine) : engine_(engine) {
  auto budget = Budget::unlimited();
  Reader reader(engine, budget);
  if (const auto next = reader.get(Family::catalog, kNextShard)) next_shard_ = ByteReader(*next).varint();
  const auto uuid = reader.get(Family::catalog, kNodeUuid);
  node_uuid_ = uuid.value_or(random_uuid());
  if (uuid) return;
  Batch batch(engine);
  batch.put(Family::catalog, kNodeUuid, node_uuid_);
  batch.commit(Durability::synced);
}

std::vector<DatabaseRecord> CatalogStore::format_1_databases() const {
  return read_all(engine_, kFormat1Databases, decode);
}

void CatalogStore::erase_format_1_database(Batch& batch, const std::string& name) {
  batch.erase(Family::catalog, kFormat1Databases + name);
}

CatalogStore::Mirror CatalogStore::mirror() const {
  return read_map(engine_, kMirror);
}

void CatalogStore::change_mirror(Batch& batch, const MirrorChanges& changes) {
  for (const auto& [key, value] : changes) {
    value ? batch.put(Family::catalog, kMirror + key, *value) : batch.erase(Family::catalog, kMirror + key);
  }
}

void CatalogStore::change_mirror(const MirrorChanges& changes, Durability durability) {
  Batch batch(engine_);
  change_mirror(batch, changes);
  batch.commit(durability);
}

StampRecord CatalogStore::stamp() const {
  auto budget = Budget::unlimited();
  const auto stored = Reader(engine_, budget).get(Family::catalog, kStamp);
  if (!stored) return {};
  ByteReader value(*stored);
  return {value.varint(), value.varint() != 0};
}

void CatalogStore::set_stamp(StampRecord stamp) {
  std::string value;
  put_varint(value, stamp.count);
  put_varint(value, stamp.is_closed ? 1 : 0);
  Batch batch(engine_);
  batch.put(Family::catalog, kStamp, value);
  batch.commit(Durability::synced);
}

DesignBodies CatalogStore::designs(const std::string& database_uuid) const {
  return read_map(engine_, kDesigns + database_uuid);
}

void CatalogStore::set_designs(const std::string& database_uuid, const DesignBodies& designs) {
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

std::set<std::string> CatalogStore::databases_with_designs() const {
  const auto uuids = read_all(engine_, kDesigns, [](std::string_view key, std::string_view /*body*/) {
    return std::string(key.substr(0, key.find(kDesignPrefix)));
  });
  return {uuids.begin(), uuids.end()};
}

std::vector<ReplicaRecord> CatalogStore::replicas() const {
  return read_all(engine_, kReplicas, [](std::string_view key, std::string_view stored) {
    ByteReader value(stored);
    return ReplicaRecord{std::string(value.sized()), value.varint(), value.varint(),
                         ShardId{ByteReader(key).fixed64()}};
  });
}

void CatalogStore::add_replica(Batch& batch, const ReplicaRecord& replica) {
  put_replica(batch, replica);
  set_dropped(batch, replica.id, false);
}

void CatalogStore::remove_replica(Batch& batch, const ReplicaRecord& replica) {
  batch.erase(Family::catalog, kReplicas + keys::shard(replica.id));
  set_dropped(batch, replica.id, true);
}

std::vector<ShardId> CatalogStore::dropped_shards() const {
  return read_all(engine_, kDropped,
                  [](std::string_view key, std::string_view /*value*/) { return ShardId{ByteReader(key).fixed64()}; });
}

// A crash that loses this commit loses every later write too, so an id that has any data is never given out again.
void CatalogStore::commit_with_next_shard(Batch& batch) const {
  std::string next;
  put_varint(next, next_shard_);
  batch.put(Family::catalog, kNextShard, next);
  batch.commit(Durability::logged);
}

void CatalogStore::create_replicas(std::vector<ReplicaRecord>& replicas) {
  const std::lock_guard lock(reserve_mutex_);
  Batch batch(engine_);
  for (auto& replica : replicas) {
    replica.id = ShardId{next_shard_++};
    put_replica(batch, replica);
  }
  commit_with_next_shard(batch);
}

ShardId CatalogStore::reserve_shard() {
  const std::lock_guard lock(reserve_mutex_);
  Batch batch(engine_);
  const ShardId id{next_shard_++};
  set_dropped(batch, id, true);
  commit_with_next_shard(batch);
  return id;
}

std::vector<SavedJob> CatalogStore::jobs(const std::string& key_prefix) const {
  return read_all(engine_, kJobs + key_prefix, [&](std::string_view rest, std::string_view json) {
    return SavedJob{key_prefix + std::string(rest), std::string(json)};
  });
}

void CatalogStore::save_job(const SavedJob& job) {
  Batch batch(engine_);
  batch.put(Family::catalog, kJobs + job.key, job.json);
  batch.commit(Durability::synced);
}

void CatalogStore::erase_job(const std::string& key) {
  Batch batch(engine_);
  batch.erase(Family::catalog, kJobs + key);
  batch.commit(Durability::synced);
}

void CatalogStore::reclaim(ShardId shard) {
  Batch erasure(engine_);
  erase_shard(erasure, shard);
  erasure.commit(Durability::logged);
  // On a full disk no more writes come, so RocksDB would have no reason to compact the erased keys away.
  std::atomic<bool> never_cancelled = false;
  if (!engine_.accepts_documents()) rewrite_shard_files(engine_, shard, never_cancelled);
  Batch unmarking(engine_);
  set_dropped(unmarking, shard, false);
  commit_as_reclaimed(unmarking, {shard, shard});
}

std::optional<ShardIdRange> CatalogStore::reclaimed() const {
  auto budget = Budget::unlimited();
  const auto stored = Reader(engine_, budget).get(Family::catalog, kReclaimed);
  if (!stored) return std::nullopt;
  ByteReader value(*stored);
  return ShardIdRange{ShardId{value.varint()}, ShardId{value.varint()}};
}

void CatalogStore::commit_as_reclaimed(Batch& batch, ShardIdRange shards) {
  const std::lock_guard lock(reclaimed_mutex_);
  const auto known = reclaimed().value_or(shards);
  std::string value;
  put_varint(value, static_cast<std::uint64_t>(std::min(known.first, shards.first)));
  put_varint(value, static_cast<std::uint64_t>(std::max(known.last, shards.last)));
  batch.put(Family::catalog, kReclaimed, value);
  batch.commit(Durability::logged);
  ++reclaims_;
}

void CatalogStore::note_all_as_reclaimed() {
  Batch batch(engine_);
  commit_as_reclaimed(batch, {ShardId{1}, ShardId{next_shard_}});
}

void CatalogStore::scrub_reclaimed(const std::function<void(std::optional<ShardIdRange>)>& scrub) {
  std::unique_lock lock(reclaimed_mutex_);
  const auto before = reclaims_;
  const auto shards = reclaimed();
  lock.unlock();
  scrub(shards);
  lock.lock();
  if (!shards || reclaims_ != before) return;
  Batch batch(engine_);
  batch.erase(Family::catalog, kReclaimed);
  batch.commit(Durability::logged);
}

}  // namespace sectional
