#pragma once

#include <deque>
#include <functional>

#include "cluster/replica/messages.hpp"
#include "model/ids.hpp"
#include "storage/engine/reader.hpp"

namespace sectional::cluster {

/// How far a copy's data has got. It commits with the data.
struct Applied {
  EntryId id;
  /// Whether the data is part of a snapshot, whose sequences are in no order.
  bool is_partial = false;

  static Applied read(Reader& reader, ShardId shard);
  void write(Batch& batch, ShardId shard) const;
};

/// Stores an entry at its position, in the place of any that is there.
void put_entry(Batch& batch, ShardId shard, const Entry& entry);
/// Calls `use` with the stored entries from a position on, until it returns false.
void read_entries(Reader& reader, ShardId shard, Position first, const std::function<bool(Entry)>& use);

/// A copy's log in the store. An entry is its varint epoch and its payload; an `Applied` is three varints.
/// What it stages counts once `committed` is called. One thread uses it.
class StoredLog {
 public:
  /// It blocks.
  StoredLog(Engine& engine, ShardId shard);
  /// For a shard that has no entries.
  StoredLog(Engine& engine, ShardId shard, Applied applied) : engine_(engine), shard_(shard), applied_(applied) {}

  const Applied& applied() const { return applied_; }
  /// Without a payload if it is applied.
  Entry last() const { return pending_.empty() ? Entry{applied_.id} : pending_.back(); }
  /// It must be stored.
  const Entry& next_to_apply() const { return pending_.front(); }
  Position first_kept() const { return applied_.id.position + 1 - sizes_.size(); }
  /// Of an applied entry. The epoch is 0 if the entry is no longer kept.
  EntryId id_at(Position position) const;
  /// Some of the applied entries after a position; nothing if the first of them is no longer kept.
  std::optional<std::vector<Entry>> read(Position after, Position through) const;

  void stage_entries(Batch& batch, std::vector<Entry> entries);
  /// For `next_to_apply`. It also trims.
  void stage_applied(Batch& batch, bool is_partial, std::uint64_t keep_bytes);
  /// Erases some of the oldest applied entries beyond `keep_bytes`, but always leaves a few.
  void stage_trim(Batch& batch, std::uint64_t keep_bytes);
  bool can_trim(std::uint64_t keep_bytes) const;
  void committed();

 private:
  Engine& engine_;
  ShardId shard_;
  Applied applied_;
  /// Of the applied entries that are kept, the oldest first.
  std::deque<std::size_t> sizes_;
  std::uint64_t bytes_ = 0;
  /// Those after the applied one.
  std::deque<Entry> pending_;
  std::function<void()> on_commit_;
};

}  // namespace sectional::cluster
