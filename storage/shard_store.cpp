#include "storage/shard_store.hpp"

#include <array>

#include "storage/keys.hpp"

namespace sectional {

namespace {

constexpr std::array kShardFamilies{Family::documents, Family::changes, Family::indexes, Family::history,
                                    Family::attachments};

}  // namespace

ShardStore::~ShardStore() {
  if (reclaim_) reclaim_();
}

std::uint64_t shard_bytes_on_disk(const Engine& engine, ShardId shard) {
  std::uint64_t bytes = 0;
  for (const auto family : {Family::documents, Family::changes, Family::history, Family::attachments}) {
    bytes += engine.bytes_on_disk(family, keys::shard(shard));
  }
  return bytes;
}

void erase_shard(Batch& batch, ShardId shard) {
  for (const auto family : kShardFamilies) batch.erase_prefix(family, keys::shard(shard));
}

void rewrite_shard_files(const Engine& engine, ShardId shard, std::atomic<bool>& cancelled) {
  for (const auto family : kShardFamilies) engine.compact(family, keys::shard(shard), cancelled);
}

std::optional<Document> ShardReader::document(std::string_view id) {
  const auto stored = reader_.get(Family::documents, keys::documents(shard_).append(id));
  return stored ? std::optional(decode_winner(id, *stored)) : std::nullopt;
}

std::vector<std::optional<Document>> ShardReader::some_documents(std::span<const std::string_view> ids) {
  const auto prefix = keys::documents(shard_);
  std::vector<std::string> wanted;
  wanted.reserve(ids.size());
  for (const auto id : ids) wanted.emplace_back(prefix).append(id);
  std::vector<std::optional<Document>> documents(ids.size());
  reader_.get_some(Family::documents, wanted,
                   [&](std::size_t i, std::string_view stored) { documents[i] = decode_winner(ids[i], stored); });
  return documents;
}

std::optional<DocumentRecord> ShardReader::record(std::string_view id) {
  const auto stored = reader_.get(Family::documents, keys::documents(shard_).append(id));
  return stored ? std::optional(DocumentRecord::decode(*stored)) : std::nullopt;
}

std::optional<RevisionBody> ShardReader::old_body(std::string_view id, const Revision& revision) {
  const auto stored = reader_.get(Family::history, keys::old_body(shard_, id, revision));
  return stored ? std::optional(RevisionBody::decode(*stored)) : std::nullopt;
}

RevisionBody ShardReader::conflict_body(std::string_view id, const Revision& revision) {
  const auto stored = reader_.get(Family::documents, keys::conflict_body(shard_, id, revision));
  if (!stored) throw Error::corrupt("The body of a leaf revision is missing.");
  return RevisionBody::decode(*stored);
}

std::optional<RevisionBody> ShardReader::losing_body(std::string_view id, const Revision& revision) {
  const auto stored = reader_.get(Family::documents, keys::conflict_body(shard_, id, revision));
  return stored ? RevisionBody::decode(*stored) : old_body(id, revision);
}

std::optional<LocalRecord> ShardReader::local(const Scope& owner, std::string_view id) {
  const auto stored = reader_.get(Family::documents, keys::local_documents(shard_, owner).append(id));
  return stored ? std::optional(LocalRecord::decode(*stored)) : std::nullopt;
}

Counters ShardReader::counters(const Scope& scope) {
  const auto stored = reader_.get(Family::changes, keys::counters(shard_, scope));
  return stored ? Counters::decode(*stored) : Counters{};
}

}  // namespace sectional
