#include "storage/catalog/catalog_store.hpp"

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "storage/engine/reader.hpp"
#include "storage/shard/keys.hpp"
#include "storage/shard/shard_store.hpp"

namespace sectional {
namespace {

constexpr const char* kNodeUuid = "u";
constexpr const char* kNextShard = "n";
constexpr const char* kDatabases = "d";
constexpr const char* kDropped = "x";
constexpr const char* kJobs = "j";
constexpr const char* kRuns = "r";

std::string encode(const DatabaseRecord& record) {
  std::string out;
  JsonWriter json(out);
  json.begin_object().member("uuid", record.uuid).member("created", record.created);
  json.member("partitioned", record.partitioned).member("partitioned_by_default", record.partitioned_by_default);
  if (!record.security.empty()) json.key("security").raw(record.security);
  json.member("revs_limit", record.limits.revisions).member("purged_infos_limit", record.limits.purges);
  json.key("shards").begin_array();
  for (const auto& [id, range] : record.shards) {
    json.begin_array().value(static_cast<std::uint64_t>(id)).value(range.first).value(range.last).end_array();
  }
  json.end_array().end_object();
  return out;
}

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

void mark_as_dropped(Batch& batch, const std::vector<ShardPlace>& shards) {
  for (const auto& shard : shards) CatalogStore::set_dropped(batch, shard.id, true);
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

std::vector<DatabaseRecord> CatalogStore::databases() const {
  return read_all(engine_, kDatabases, decode);
}

std::vector<ShardId> CatalogStore::dropped_shards() const {
  return read_all(engine_, kDropped,
                  [](std::string_view key, std::string_view /*value*/) { return ShardId{ByteReader(key).fixed64()}; });
}

std::vector<ShardPlace> CatalogStore::take_shard_ids(Batch& batch, const std::vector<HashRange>& ranges) {
  std::vector<ShardPlace> places;
  places.reserve(ranges.size());
  for (const auto range : ranges) places.push_back({ShardId{next_shard_++}, range});
  std::string next;
  put_varint(next, next_shard_);
  batch.put(Family::catalog, kNextShard, next);
  return places;
}

DatabaseRecord CatalogStore::create(DatabaseRecord record, std::uint32_t count) {
  Batch batch(engine_);
  record.shards = take_shard_ids(batch, even_ranges(count));
  batch.put(Family::catalog, kDatabases + record.name, encode(record));
  batch.commit(Durability::synced);
  return record;
}

void CatalogStore::update(const DatabaseRecord& record) {
  Batch batch(engine_);
  batch.put(Family::catalog, kDatabases + record.name, encode(record));
  batch.commit(Durability::synced);
}

void CatalogStore::drop(const DatabaseRecord& record) {
  Batch batch(engine_);
  forget(batch, record);
  mark_as_dropped(batch, record.shards);
  batch.commit(Durability::synced);
}

std::vector<ShardPlace> CatalogStore::reserve_shards(const std::vector<HashRange>& ranges) {
  Batch batch(engine_);
  auto places = take_shard_ids(batch, ranges);
  mark_as_dropped(batch, places);
  batch.commit(Durability::synced);
  return places;
}

void CatalogStore::replace_shards(const DatabaseRecord& record, const std::vector<ShardPlace>& old,
                                  const SavedJob& job) {
  Batch batch(engine_);
  batch.put(Family::catalog, kDatabases + record.name, encode(record));
  for (const auto& shard : record.shards) set_dropped(batch, shard.id, false);
  mark_as_dropped(batch, old);
  batch.put(Family::catalog, kJobs + job.key, job.json);
  batch.commit(Durability::synced);
}

std::vector<SavedJob> CatalogStore::jobs(const std::string& key_prefix) const {
  return read_all(engine_, kJobs + key_prefix, [&](std::string_view rest, std::string_view json) {
    return SavedJob{key_prefix + std::string(rest), std::string(json)};
  });
}

void CatalogStore::save_jobs(const std::vector<SavedJob>& jobs) {
  Batch batch(engine_);
  for (const auto& job : jobs) batch.put(Family::catalog, kJobs + job.key, job.json);
  batch.commit(Durability::synced);
}

void CatalogStore::erase_job(const std::string& key) {
  Batch batch(engine_);
  batch.erase(Family::catalog, kJobs + key);
  batch.commit(Durability::synced);
}

void CatalogStore::set_dropped(Batch& batch, ShardId shard, bool is_dropped) {
  const auto key = kDropped + keys::shard(shard);
  is_dropped ? batch.put(Family::catalog, key, "") : batch.erase(Family::catalog, key);
}

void CatalogStore::forget(Batch& batch, const DatabaseRecord& record) {
  batch.erase(Family::catalog, kDatabases + record.name);
  batch.erase_prefix(Family::catalog, kRuns + record.uuid);
}

Timeline CatalogStore::timeline(const std::string& database_uuid) const {
  return read_all(engine_, kRuns + database_uuid, [](std::string_view first, std::string_view id) {
    return Run{ByteReader(first).fixed64(), RunId{ByteReader(id).fixed64()}};
  });
}

void CatalogStore::add_run(Batch& batch, const std::string& database_uuid, Run run) {
  std::string id;
  put_fixed64(id, static_cast<std::uint64_t>(run.id));
  batch.put(Family::catalog, kRuns + database_uuid + keys::sequence(run.first), id);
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
  unmarking.commit(Durability::logged);
}

}  // namespace sectional
