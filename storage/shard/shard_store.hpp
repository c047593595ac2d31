#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "model/document.hpp"
#include "storage/engine/reader.hpp"
#include "storage/shard/records.hpp"

namespace sectional {

/// One shard's part of the store. Whoever reads or writes the shard holds a `shared_ptr` to this, so that the data of
/// a dropped shard is erased only after its last user has finished.
class ShardStore {
 public:
  ShardStore(Engine& engine, ShardId id, bool partitioned, Sequence last_sequence)
      : engine_(engine), id_(id), partitioned_(partitioned), last_sequence_(last_sequence) {}
  ~ShardStore();
  ShardStore(const ShardStore&) = delete;
  ShardStore& operator=(const ShardStore&) = delete;

  Engine& engine() const { return engine_; }
  ShardId id() const { return id_; }
  bool partitioned() const { return partitioned_; }
  /// The partition of a document of this shard, if it has one.
  Scope partition_of(std::string_view id) const { return partitioned_ ? PartitionKey::of_document(id) : std::nullopt; }

  /// The sequence of the newest change that has committed.
  Sequence last_sequence() const { return last_sequence_; }
  void set_last_sequence(Sequence sequence) { last_sequence_ = sequence; }

  /// Whether the shard has ever taken an atomic batch. It is set before the first one commits.
  bool has_batches() const { return has_batches_; }
  void set_has_batches() { has_batches_ = true; }

  /// Notes that a query counts the shard's documents by range. `take_counted` tells if any has since its last call.
  void note_counted() const {
    if (!is_counted_) is_counted_ = true;
  }
  bool take_counted() const { return is_counted_.exchange(false); }

  /// A sequence up to which no index will read the shard's changes again. It is 0 unless `track_indexes` was called.
  Sequence indexed_through() const { return indexed_through_ ? indexed_through_() : 0; }
  /// Call it before any other thread uses the shard.
  void track_indexes(std::function<Sequence()> indexed_through) { indexed_through_ = std::move(indexed_through); }

  /// `notify` is called before a local document that the server keeps for itself is written. Set it before any other
  /// thread uses the shard.
  void on_own_local_write(std::function<void()> notify) { notify_own_local_ = std::move(notify); }
  void note_own_local_write() const {
    if (notify_own_local_) notify_own_local_();
  }

  /// `reclaim` is called by whichever thread releases the last reference to the shard.
  void on_release(std::function<void()> reclaim) { reclaim_ = std::move(reclaim); }

 private:
  Engine& engine_;
  const ShardId id_;
  const bool partitioned_;
  std::atomic<Sequence> last_sequence_;
  std::atomic<bool> has_batches_ = false;
  mutable std::atomic<bool> is_counted_ = false;
  std::function<Sequence()> indexed_through_;
  std::function<void()> notify_own_local_;
  std::function<void()> reclaim_;
};

/// RocksDB's estimate of the bytes that a shard's documents and changes take in its files.
std::uint64_t shard_bytes_on_disk(const Engine& engine, ShardId shard);

/// Erases everything that a shard has stored.
void erase_shard(Batch& batch, ShardId shard);

/// Has RocksDB compact the shard's keys. It blocks.
void rewrite_shard_files(const Engine& engine, ShardId shard, std::atomic<bool>& cancelled);

/// Reads a shard's documents and counters.
class ShardReader {
 public:
  ShardReader(Engine& engine, ShardId shard, Budget& budget, Isolation isolation = Isolation::latest)
      : shard_(shard), reader_(engine, budget, isolation) {}
  ShardReader(const ShardStore& store, Budget& budget, Isolation isolation = Isolation::latest)
      : ShardReader(store.engine(), store.id(), budget, isolation) {}

  ShardId shard() const { return shard_; }
  Reader& reader() { return reader_; }

  /// The document at its winning revision, even if that is deleted.
  std::optional<Document> document(std::string_view id, LargeBodies large = LargeBodies::read);
  /// The same from its `DocumentRecord`, which must have been read at this reader's snapshot.
  Document winner(std::string_view id, std::string_view stored, LargeBodies large = LargeBodies::read);
  /// Reads live documents with one cursor, which is cheaper than a look-up for each. The result has an entry for each
  /// id, but reading stops at a megabyte of bodies, so an empty entry does not prove that the document is missing.
  std::vector<std::optional<Document>> prefetch_documents(std::span<const std::string_view> ids);
  /// The record with its whole tree, whatever its ancestry says.
  std::optional<DocumentRecord> record(std::string_view id);
  /// The body of a revision that is no longer a leaf, until compaction discards it.
  std::optional<RevisionBody> old_body(std::string_view id, const Revision& revision);
  /// The same from its stored value, which may be a difference from a child whose body is gone.
  std::optional<RevisionBody> resolve_old_body(std::string_view id, const Revision& revision, std::string_view stored);
  /// The body of a leaf that is not in its document's record: one that does not win, or a large one.
  RevisionBody conflict_body(std::string_view id, const Revision& revision);
  /// The body of any leaf of a record.
  std::string leaf_body(std::string_view id, const DocumentRecord& record, const RevisionTree::Node& leaf, bool wins);
  /// The body of any revision that is not in its document's record: a leaf, or an old one that has not been discarded.
  std::optional<RevisionBody> losing_body(std::string_view id, const Revision& revision);
  /// `owner` is the partition that the local document is private to, if any.
  std::optional<LocalRecord> local(const Scope& owner, std::string_view id);
  /// `owner` is the partition of the write that the answer is to, if any. It may have outlived its lifetime.
  std::optional<KeptAnswer> kept_answer(const Scope& owner, std::string_view key);
  Counters counters(const Scope& scope);
  /// What each partition's `Counters::local_bytes` should be, from reading all local documents.
  std::map<PartitionKey, std::uint64_t> local_bytes_by_partition();
  /// The same for `Counters::answer_bytes`.
  std::map<PartitionKey, std::uint64_t> answer_bytes_by_partition();

 private:
  /// The bytes of the document's `DocumentRecord`, whether it is live or a tombstone.
  std::optional<std::string> stored_record(std::string_view id);

  ShardId shard_;
  Reader reader_;
  /// Deletions come in runs among a shard's changes, so after one the next document is looked for as a tombstone first.
  bool has_met_tombstone_ = false;
};

/// Walks a shard's live documents and tombstones together, in the order of their ids.
class DocumentCursor {
 public:
  /// It has no rows before the first `seek`.
  explicit DocumentCursor(ShardReader& shard);

  void seek(const KeyRange& ids);
  bool next();
  /// The views are valid until the cursor moves.
  std::string_view id() const { return current_->key(); }
  /// The bytes of the `DocumentRecord`.
  std::string_view record() const;
  /// The time of a tombstone, or nothing for a live document.
  std::optional<WallTime> deleted_at() const;

 private:
  Cursor live_;
  Cursor tombstones_;
  /// Null before the first row.
  const Cursor* current_ = nullptr;
  bool has_live_ = false;
  bool has_tombstone_ = false;
};

}  // namespace sectional
