#include "storage/shard/shard_snapshot.hpp"

#include <deque>

#include "base/bytes.hpp"
#include "storage/shard/ancestry.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

class SnapshotStream final : public MutationStream {
 public:
  SnapshotStream(std::shared_ptr<const ShardStore> store, HashRange range, SnapshotKind kind, Budget& budget)
      : store_(std::move(store)), shard_(*store_, budget), blobs_(shard_.reader(), store_->id()) {
    const auto id = store_->id();
    const auto totals = shard_.counters(Scope());
    other_purges_ = {Scope(), range.first, totals.purges, totals.last_sequence, totals.erased_through};
    parts_ = {{Family::attachments, blobs_.key(BlobStore::kBlobs), &SnapshotStream::take_blob},
              {Family::documents, keys::documents(id), &SnapshotStream::take_document},
              {Family::documents, keys::tombstones(id), &SnapshotStream::take_tombstone},
              {Family::documents, keys::local_documents(id), &SnapshotStream::take_local},
              {Family::documents, keys::answers(id), &SnapshotStream::take_answer},
              {Family::documents, keys::usage(id), &SnapshotStream::take_usage},
              {Family::attachments, blobs_.key(BlobStore::kMarks), &SnapshotStream::take_mark}};
    const auto is_local = [](const Part& part) { return part.take == &SnapshotStream::take_local; };
    if (kind == SnapshotKind::documents) std::erase_if(parts_, is_local);
    if (kind == SnapshotKind::local_documents) std::erase_if(parts_, std::not_fn(is_local));
    if (kind == SnapshotKind::shared_local_documents)
      parts_ = {{Family::documents, keys::local_documents(id, Scope()), &SnapshotStream::take_shared_local}};
    if (kind != SnapshotKind::replica) return;
    parts_.push_back({Family::attachments, blobs_.key(BlobStore::kUploads), &SnapshotStream::take_upload});
    parts_.push_back({Family::history, keys::shard(id), &SnapshotStream::take_old_body});
    parts_.push_back({Family::documents, keys::purge_records(id), &SnapshotStream::take_purge_record});
    if (totals.purges > 0 || totals.erased_through > 0)
      parts_.push_back({Family::changes, keys::counters(id, Scope()), &SnapshotStream::take_purges});
  }

  std::optional<Mutation> next() override {
    while (true) {
      if (chunks_ && chunks_->next()) {
        return UploadChunk{blob_name_, ByteReader(chunks_->key()).fixed64(), std::string(chunks_->value())};
      }
      chunks_.reset();
      if (!ready_.empty()) break;
      if (!take_row()) return std::nullopt;
    }
    auto mutation = std::move(ready_.front());
    ready_.pop_front();
    return mutation;
  }

 private:
  /// The keys with a prefix, and what turns each into mutations.
  struct Part {
    Family family;
    std::string prefix;
    void (SnapshotStream::*take)(std::string_view key, std::string_view value);
  };

  bool take_row() {
    for (; !parts_.empty(); parts_.pop_front(), rows_.reset()) {
      const auto& part = parts_.front();
      if (!rows_) rows_.emplace(shard_.reader(), part.family, part.prefix).seek(KeyRange::all());
      if (!rows_->next()) continue;
      (this->*part.take)(rows_->key(), rows_->value());
      return true;
    }
    if (!counts_purges_) return false;
    counts_purges_ = false;
    ready_.emplace_back(other_purges_);
    return true;
  }

  void start_chunks(std::string_view name, const KeyRange& numbers) {
    blob_name_ = name;
    chunks_.emplace(shard_.reader(), Family::attachments, blobs_.key(BlobStore::kChunks, name)).seek(numbers);
  }

  void take_blob(std::string_view key, std::string_view value) {
    ByteReader parts(key);
    AddBlob added{std::string(parts.sized()), {std::string(parts.rest()), Blob::decode(value)}};
    const auto& blob = added.blob.blob;
    const auto whole_chunks = blob.length / kChunkBytes;
    if (whole_chunks < blob.chunks()) added.blob.tail = blobs_.chunk(blob, whole_chunks);
    if (whole_chunks > 0) start_chunks(blob.name, {"", keys::sequence(whole_chunks)});
    ready_.emplace_back(std::move(added));
  }

  void take_upload(std::string_view name, std::string_view /*value*/) { start_chunks(name, KeyRange::all()); }
  void take_mark(std::string_view id, std::string_view /*value*/) {
    ready_.emplace_back(MarkForSweep{std::string(id)});
  }

  void take_document(std::string_view id, std::string_view value) { take_leaves(id, value, {}); }
  void take_tombstone(std::string_view id, std::string_view value) {
    const auto tombstone = Tombstone::decode(value);
    take_leaves(id, tombstone.record, tombstone.time);
  }

  void take_leaves(std::string_view id, std::string_view stored, WallTime time) {
    auto record = DocumentRecord::decode(stored);
    if (record.ancestry.segments > 0) record.tree = read_whole_tree(shard_.reader(), store_->id(), id, record);
    const auto leaves = record.tree.leaves();
    for (const auto* leaf : leaves) {
      auto body = shard_.leaf_body(id, record, *leaf, leaf == leaves.front());
      ready_.emplace_back(RevisionMutation{std::string(id),
                                           record.tree.path_to(*leaf),
                                           leaf->deleted,
                                           std::move(body),
                                           record.sequence,
                                           std::numeric_limits<std::uint64_t>::max(),
                                           {},
                                           false,
                                           time});
    }
  }

  void take_local(std::string_view key, std::string_view value) {
    ByteReader parts(key);
    ready_.emplace_back(
        LocalMutation{PartitionKey::of_document(parts.sized()), std::string(parts.rest()), LocalRecord::decode(value)});
  }

  void take_answer(std::string_view key, std::string_view value) {
    ByteReader parts(key);
    ready_.emplace_back(
        KeepAnswer{PartitionKey::of_document(parts.sized()), std::string(parts.rest()), KeptAnswer::decode(value)});
  }

  void take_usage(std::string_view partition, std::string_view value) {
    ready_.emplace_back(CountUsage{PartitionKey::parse(partition), PartitionUsage::decode(value), true});
  }

  void take_shared_local(std::string_view id, std::string_view value) {
    ready_.emplace_back(LocalMutation{Scope(), std::string(id), LocalRecord::decode(value)});
  }

  void take_old_body(std::string_view key, std::string_view value) {
    ByteReader parts(key);
    const auto id = parts.sized();
    Revision revision{parts.varint(), std::string(parts.rest())};
    if (auto body = shard_.resolve_old_body(id, revision, value))
      ready_.emplace_back(AddOldBody{std::string(id), std::move(revision), std::move(*body)});
  }

  void take_purge_record(std::string_view key, std::string_view revision) {
    const auto [id, sequence] = keys::split_purge_record(key);
    ready_.emplace_back(PurgeRecord{std::string(id), sequence, std::string(revision)});
  }

  /// Emits a partition's count of purges. The shard's purges that belong to no partition are emitted at the very end.
  void take_purges(std::string_view partition, std::string_view value) {
    counts_purges_ = true;
    const auto counters = Counters::decode(value);
    if (partition.empty() || counters.purges == 0) return;
    other_purges_.purges -= counters.purges;
    ready_.emplace_back(CountPurges{PartitionKey::parse(partition), 0, counters.purges, counters.last_sequence,
                                    counters.erased_through});
  }

  std::shared_ptr<const ShardStore> store_;
  ShardReader shard_;
  BlobStore blobs_;
  std::deque<Part> parts_;
  std::optional<Cursor> rows_;
  /// The remaining chunks of the current blob, which are emitted before `ready_`.
  std::optional<Cursor> chunks_;
  std::string blob_name_;
  std::deque<Mutation> ready_;
  CountPurges other_purges_;
  bool counts_purges_ = false;
};

}  // namespace

std::unique_ptr<MutationStream> read_snapshot(std::shared_ptr<const ShardStore> store, HashRange range,
                                              SnapshotKind kind, Budget& budget) {
  return std::make_unique<SnapshotStream>(std::move(store), range, kind, budget);
}

}  // namespace sectional
