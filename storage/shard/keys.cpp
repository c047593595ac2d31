#include "storage/shard/keys.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace sectional::keys {
namespace {

std::string with_revision(std::string key, std::string_view id, const Revision& revision) {
  put_sized(key, id);
  put_varint(key, revision.generation);
  key += revision.hash;
  return key;
}

}  // namespace

std::string shard(ShardId shard) {
  std::string key;
  put_fixed64(key, static_cast<std::uint64_t>(shard));
  return key;
}

std::string scope(const Scope& scope) {
  return scope ? scope->id_prefix() : std::string();
}

std::string documents(ShardId shard) {
  return keys::shard(shard) + 'd';
}

std::string tombstones(ShardId shard) {
  return keys::shard(shard) + 't';
}

std::string tombstones_by_time(ShardId shard) {
  return keys::shard(shard) + 'q';
}

std::string tombstone_by_time(ShardId shard, WallTime time, Sequence sequence) {
  return tombstones_by_time(shard) + keys::time(time) + keys::sequence(sequence);
}

std::string conflicted(ShardId shard) {
  return keys::shard(shard) + 'c';
}

std::string conflict_bodies(ShardId shard) {
  return keys::shard(shard) + 'c';
}

std::string conflict_body(ShardId shard, std::string_view id, const Revision& revision) {
  return with_revision(conflict_bodies(shard), id, revision);
}

std::string old_body(ShardId shard, std::string_view id, const Revision& revision) {
  return with_revision(keys::shard(shard), id, revision);
}

std::string old_bodies(ShardId shard, std::string_view id) {
  auto key = keys::shard(shard);
  put_sized(key, id);
  return key;
}

std::string ancestries(ShardId shard) {
  return keys::shard(shard) + 'h';
}

std::string ancestry_segment(ShardId shard, std::string_view id, std::uint64_t number) {
  auto key = ancestries(shard);
  put_sized(key, id);
  put_fixed64(key, number);
  return key;
}

std::string purge_records(ShardId shard) {
  return keys::shard(shard) + 'r';
}

std::pair<std::string_view, Sequence> split_purge_record(std::string_view key) {
  const auto id = key.substr(0, key.size() - std::min(key.size(), sizeof(Sequence)));
  return {id, ByteReader(key.substr(id.size())).fixed64()};
}

std::string usage(ShardId shard, const Scope& scope) {
  return keys::shard(shard) + 'u' + (scope ? scope->text() : "");
}

std::string answers(ShardId shard) {
  return keys::shard(shard) + 'i';
}

std::string answers(ShardId shard, const Scope& scope) {
  auto key = answers(shard);
  put_sized(key, keys::scope(scope));
  return key;
}

std::string local_documents(ShardId shard) {
  return keys::shard(shard) + 'l';
}

std::string local_documents(ShardId shard, const Scope& scope) {
  auto key = local_documents(shard);
  put_sized(key, keys::scope(scope));
  return key;
}

std::string counters(ShardId shard, const Scope& scope) {
  auto key = keys::shard(shard) + 'n';
  if (scope) key += scope->text();
  return key;
}

std::string changes(ShardId shard, const Scope& scope) {
  return scope ? partition_changes(shard) + keys::scope(scope) : keys::shard(shard) + 's';
}

std::string partition_changes(ShardId shard) {
  return keys::shard(shard) + 'p';
}

std::string purges(ShardId shard) {
  return keys::shard(shard) + 'x';
}

std::string entries(ShardId shard) {
  return keys::shard(shard) + 'e';
}

std::string applied_entry(ShardId shard) {
  return keys::shard(shard) + 'a';
}

std::string format_1_log(ShardId shard) {
  return keys::shard(shard) + 'm';
}

std::string sequence(Sequence sequence) {
  std::string key;
  put_fixed64(key, sequence);
  return key;
}

std::string time(WallTime time) {
  return sequence(static_cast<std::uint64_t>(std::max<WallTime::rep>(time.time_since_epoch().count(), 0)));
}

std::string index(ShardId shard, IndexId index) {
  std::string key;
  key.reserve(64);
  put_fixed64(key, static_cast<std::uint64_t>(shard));
  put_fixed64(key, static_cast<std::uint64_t>(index));
  return key;
}

std::string index(ShardId shard, IndexId index, IndexPart part) {
  return keys::index(shard, index) + static_cast<char>(part);
}

}  // namespace sectional::keys
