#include "storage/shard/shard_store.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/bytes.hpp"
#include "storage/shard/ancestry.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {

namespace {

constexpr std::size_t kMostBytesAhead = 1 << 20;
constexpr std::array kShardFamilies{Family::documents, Family::changes, Family::indexes, Family::history,
                                    Family::attachments};

/// Adds up the sizes of the records whose keys go on from `prefix` with a sized scope.
template <class Record>
std::map<PartitionKey, std::uint64_t> bytes_by_owner(Reader& reader, std::string prefix) {
  std::map<PartitionKey, std::uint64_t> bytes;
  Cursor cursor(reader, Family::documents, std::move(prefix));
  for (cursor.seek(KeyRange::all()); cursor.next();) {
    ByteReader key(cursor.key());
    const auto owner = PartitionKey::of_document(key.sized());
    if (owner) bytes[*owner] += Record::decode(cursor.value()).counted_size(key.rest());
  }
  return bytes;
}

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

std::optional<std::string> ShardReader::stored_record(std::string_view id) {
  const auto tombstone = [&] {
    const auto stored = reader_.get(Family::documents, keys::tombstones(shard_).append(id));
    has_met_tombstone_ = stored.has_value();
    return stored ? std::optional<std::string>(Tombstone::decode(*stored).record) : std::nullopt;
  };
  const bool tries_tombstone_first = has_met_tombstone_;
  if (auto deleted = tries_tombstone_first ? tombstone() : std::nullopt) return deleted;
  if (auto live = reader_.get(Family::documents, keys::documents(shard_).append(id))) return live;
  // Without a snapshot, a document that comes back to life between two look-ups would be missed by both.
  if (reader_.isolation() == Isolation::latest)
    return ShardReader(reader_.engine(), shard_, reader_.budget(), Isolation::snapshot).stored_record(id);
  return tries_tombstone_first ? std::nullopt : tombstone();
}

std::optional<Document> ShardReader::document(std::string_view id, LargeBodies large) {
  const auto stored = stored_record(id);
  if (!stored) return std::nullopt;
  // Without a snapshot, a body that is stored apart could be gone before it is read.
  if (large == LargeBodies::read && reader_.isolation() == Isolation::latest && !inline_body(*stored))
    return ShardReader(reader_.engine(), shard_, reader_.budget(), Isolation::snapshot).document(id);
  return winner(id, *stored, large);
}

Document ShardReader::winner(std::string_view id, std::string_view stored, LargeBodies large) {
  auto document = decode_head(id, stored);
  if (large == LargeBodies::read && std::exchange(document.skipped_bytes, 0) > 0)
    document.body = conflict_body(id, document.revision).json;
  return document;
}

std::string ShardReader::leaf_body(std::string_view id, const DocumentRecord& record, const RevisionTree::Node& leaf,
                                   bool wins) {
  return wins && record.bytes_apart == 0 ? record.body : conflict_body(id, leaf.revision).json;
}

std::vector<std::optional<Document>> ShardReader::prefetch_documents(std::span<const std::string_view> ids) {
  // `MultiGet` is avoided because it decompresses every value before it applies its limit on their size.
  std::vector<std::size_t> order(ids.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return ids[i]; });
  std::vector<std::optional<Document>> documents(ids.size());
  Cursor cursor(reader_, Family::documents, keys::documents(shard_));
  KeyRange only{"", ""};
  for (std::size_t bytes = 0; const auto i : order) {
    only.end->assign(only.begin.assign(ids[i])) += '\0';
    cursor.seek(only);
    if (!cursor.next()) continue;
    documents[i] = winner(ids[i], cursor.value());
    if ((bytes += documents[i]->body.size()) >= kMostBytesAhead) break;
  }
  return documents;
}

std::optional<DocumentRecord> ShardReader::record(std::string_view id) {
  const auto stored = stored_record(id);
  if (!stored) return std::nullopt;
  auto record = DocumentRecord::decode(*stored);
  if (record.ancestry.segments == 0) return record;
  if (reader_.isolation() == Isolation::latest)
    return ShardReader(reader_.engine(), shard_, reader_.budget(), Isolation::snapshot).record(id);
  record.tree = read_whole_tree(reader_, shard_, id, record);
  return record;
}

std::optional<RevisionBody> ShardReader::old_body(std::string_view id, const Revision& revision) {
  const auto stored = reader_.get(Family::history, keys::old_body(shard_, id, revision));
  return stored ? resolve_old_body(id, revision, *stored) : std::nullopt;
}

std::optional<RevisionBody> ShardReader::resolve_old_body(std::string_view id, const Revision& revision,
                                                          std::string_view stored) {
  const auto difference = BodyDifference::decode(stored);
  if (!difference) return RevisionBody::decode(stored);
  if (difference->child.generation != revision.generation + 1)
    throw Error::corrupt("An old revision's body is malformed.");
  auto child = losing_body(id, difference->child);
  if (auto current = child ? std::nullopt : document(id); current && current->revision == difference->child)
    child = {current->deleted, std::move(current->body)};
  return child ? std::optional(RevisionBody{false, difference->applied_to(child->json)}) : std::nullopt;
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

std::optional<KeptAnswer> ShardReader::kept_answer(const Scope& owner, std::string_view key) {
  const auto stored = reader_.get(Family::documents, keys::answers(shard_, owner).append(key));
  return stored ? std::optional(KeptAnswer::decode(*stored)) : std::nullopt;
}

std::map<PartitionKey, std::uint64_t> ShardReader::local_bytes_by_partition() {
  return bytes_by_owner<LocalRecord>(reader_, keys::local_documents(shard_));
}

std::map<PartitionKey, std::uint64_t> ShardReader::answer_bytes_by_partition() {
  return bytes_by_owner<KeptAnswer>(reader_, keys::answers(shard_));
}

Counters ShardReader::counters(const Scope& scope) {
  const auto stored = reader_.get(Family::changes, keys::counters(shard_, scope));
  return stored ? Counters::decode(*stored) : Counters{};
}

DocumentCursor::DocumentCursor(ShardReader& shard)
    : live_(shard.reader(), Family::documents, keys::documents(shard.shard())),
      tombstones_(shard.reader(), Family::documents, keys::tombstones(shard.shard())) {}

void DocumentCursor::seek(const KeyRange& ids) {
  live_.seek(ids);
  tombstones_.seek(ids);
  current_ = nullptr;
}

bool DocumentCursor::next() {
  if (current_ != &tombstones_) has_live_ = live_.next();
  if (current_ != &live_) has_tombstone_ = tombstones_.next();
  current_ = has_tombstone_ && (!has_live_ || tombstones_.key() < live_.key()) ? &tombstones_ : &live_;
  return has_live_ || has_tombstone_;
}

std::string_view DocumentCursor::record() const {
  return current_ == &live_ ? live_.value() : Tombstone::decode(tombstones_.value()).record;
}

std::optional<WallTime> DocumentCursor::deleted_at() const {
  return current_ == &live_ ? std::nullopt : std::optional(Tombstone::decode(tombstones_.value()).time);
}

}  // namespace sectional
