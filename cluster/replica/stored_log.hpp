#pragma once

#include <deque>
#include <functional>

#include "cluster/replica/messages.hpp"
#include "model/ids.hpp"
#include "storage/engine/reader.hpp"

namespace sectional::cluster {

/// The last entry that has been applied to a replica's data. It is committed in the same batch as the data.
struct Applied {
  EntryId id;
  /// Whether the data is an incomplete snapshot, whose sequences are in no order.
  bool is_partial = false;

  static Applied read(Reader& reader, ShardId shard);
  void write(Batch& batch, ShardId shard) const;
};

/// Stores an entry at its position, replacing any entry that is there.
void put_entry(Batch& batch, ShardId shard, const Entry& entry);
/// Calls `use` with each stored entry from position `first` on, until `use` returns false.
void read_entries(Reader& reader, ShardId shard, Position first, const std::function<bool(Entry)>& use);

/// A replica's log in the store. An entry is stored as its varint epoch and its payload, and an `Applied` as three
/// varints. A `stage_` method only adds to a batch: call `committed` once that batch has committed. One thread uses it.
class StoredLog {
 public:
  /// Loads the shard's log from the store. It blocks.
  StoredLog(Engine& engine, ShardId shard);
  /// Starts the log of a shard that has no stored entries, without reading the store.
  StoredLog(Engine& engine, ShardId shard, Applied applied) : engine_(engine), shard_(shard), applied_(applied) {}

  const Applied& applied() const { return applied_; }
  /// The last entry. It comes without its payload if it has been applied.
  Entry last() const { return pending_.empty() ? Entry{applied_.id} : pending_.back(); }
  /// The first entry that has not been applied. There must be one.
  const Entry& next_to_apply() const { return pending_.front(); }
  Position first_kept() const { return applied_.id.position + 1 - sizes_.size(); }
  /// The id of an applied entry. The epoch is 0 if the entry has been trimmed.
  EntryId id_at(Position position) const;
  /// The applied entries in (`after`, `through`], up to a size limit. Nothing if the first of them has been trimmed.
  std::optional<std::vector<Entry>> read(Position after, Position through) const;

  void stage_entries(Batch& batch, std::vector<Entry> entries);
  /// Records `next_to_apply` as applied, and trims the log to `keep_bytes`.
  void stage_applied(Batch& batch, bool is_partial, std::uint64_t keep_bytes);
  /// Erases some of the oldest applied entries beyond `keep_bytes`, but always leaves a few.
  void stage_trim(Batch& batch, std::uint64_t keep_bytes);
  bool can_trim(std::uint64_t keep_bytes) const;
  void committed();

 private:
  Engine& engine_;
  ShardId shard_;
  Applied applied_;
  /// The sizes of the applied entries that are kept, oldest first.
  std::deque<std::size_t> sizes_;
  std::uint64_t bytes_ = 0;
  /// The stored entries that have not been applied.
  std::deque<Entry> pending_;
  std::function<void()> on_commit_;
};

}  // namespace sectional::cluster
