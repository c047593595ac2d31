#include "storage/catalog_store.hpp"

#include "model/bytes.hpp"
#include "model/crypto.hpp"
#include "model/json_writer.hpp"
#include "storage/keys.hpp"
#include "storage/reader.hpp"
#include "storage/shard_store.hpp"

namespace sectional {
namespace {

constexpr const char* kNodeUuid = "u";
constexpr const char* kNextShard = "n";
constexpr const char* kDatabases = "d";
constexpr const char* kDropped = "x";

std::string encode(const DatabaseRecord& record) {
  std::string out;
  JsonWriter json(out);
  json.begin_object().member("uuid", record.uuid).member("created", record.created);
  json.member("partitioned", record.partitioned).member("partitioned_by_default", record.partitioned_by_default);
  if (!record.security.empty()) json.key("security").raw(record.security);
  json.member("revs_limit", record.revs_limit).key("shards").begin_array();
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
  record.revs_limit = number<std::uint64_t>(json["revs_limit"]);
  record.security = json["security"].text();
  for (const auto shard : json["shards"].elements()) {
    record.shards.push_back(
        {number<ShardId>(shard.at(0)), {number<std::uint32_t>(shard.at(1)), number<std::uint32_t>(shard.at(2))}});
  }
  return record;
}

template <class Decode>
auto read_all(Engine& engine, const char* prefix, Decode decode_one) {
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

DatabaseRecord CatalogStore::create(DatabaseRecord record, std::uint32_t count) {
  for (const auto range : even_ranges(count)) record.shards.push_back({ShardId{next_shard_++}, range});
  std::string next;
  put_varint(next, next_shard_);
  Batch batch(engine_);
  batch.put(Family::catalog, kNextShard, next);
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
  batch.erase(Family::catalog, kDatabases + record.name);
  for (const auto& shard : record.shards) batch.put(Family::catalog, kDropped + keys::shard(shard.id), "");
  batch.commit(Durability::synced);
}

void CatalogStore::reclaim(ShardId shard) {
  Batch batch(engine_);
  erase_shard(batch, shard);
  batch.erase(Family::catalog, kDropped + keys::shard(shard));
  batch.commit(Durability::logged);
}

}  // namespace sectional
