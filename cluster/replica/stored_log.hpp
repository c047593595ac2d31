#pragma once

#include <functional>
#include <list>

#include "cluster/replica/messages.hpp"
#include "model/ids.hpp"
#include "storage/engine/reader.hpp"

namespace sectional::cluster {

/// The last entry that has been applied to a replica's data. It is committed in the same batch as the data.
struct Applied {
  EntryId id;
  /// Whether the data is an incomplete snapshot, whose sequences are in no order.
  bool is_partial = false;
  /// The latest `PayloadFields::commit_time` so far.
  std::int64_t commit_time = 0;

  static Applied read(Reader& reader, ShardId shard);
  void write(Batch& batch, ShardId shard) const;
};

/// Stores an entry at its position, replacing any entry that is there.
void put_entry(Batch& batch, ShardId shard, const Entry& entry);
/// Calls `use` with each stored entry from position `first` on, until `use` returns false.
void read_entries(Reader& reader, ShardId shard, Position first, const std::function<bool(Entry)>& use);

/// How much of its applied entries a log keeps: up to `bytes`, but at least the last `entries`.
struct Retention {
  std::uint64_t bytes = UINT64_MAX;
  std::size_t entries = 0;
  /// If set, it also keeps every entry from this position on, for the backup.
  std::optional<Position> from;
};

/// A replica's log in the store. An entry is stored as its varint epoch and its payload, and an `Applied` as
/// varints. A `stage_` method only adds to a batch: call `committed` once that batch has committed. One thread uses it.
class StoredLog {
 public:
  /// Loads the shard's log from the store. It blocks.
  StoredLog(Engine& engine, ShardId shard);
  /// Starts the log of a shard that has no stored entries, without reading the store.
  StoredLog(Engine& engine, ShardId shard, Applied applied) : engine_(engine), shard_(shard), applied_(applied) {}

  const Applied& applied() const { return applied_; }
  const std::list<Entry>& unapplied() const { return pending_; }

  Position first_kept() const { return applied_.id.position + 1 - sizes_.size(); }
  /// The id of an applied entry. The epoch is 0 if the entry has been trimmed.
  EntryId id_at(Position position) const;
  /// The applied entries in (`after`, `through`], up to a size limit. Nothing if the first of them has been trimmed.
  std::optional<std::vector<Entry>> read(Position after, Position through) const;

  Retention retention() const { return retention_; }
  void set_retention(Retention retention) { retention_ = retention; }
  /// Whether an entry that is applied at once must be stored too. Otherwise nobody would read it.
  bool keeps_entries() const { return retention_.bytes > 0 || retention_.from || !sizes_.empty(); }
  bool can_trim() const { return bytes_ > retention_.bytes && trimmable() > 0; }
  /// The size of the applied entries that it keeps.
  std::uint64_t bytes() const { return bytes_; }

  /// The entries replace any that are stored from the first one's position on.
  void stage_entries(Batch& batch, std::vector<Entry> entries);
  /// Records the entries up to `next` as applied, and trims the log.
  void stage_applied(Batch& batch, Applied next);
  /// Records an entry as applied that was never stored, and stores it if it has a payload. None may be unapplied.
  void stage_written(Batch& batch, Applied next, const Payload& payload);
  /// Erases some of the applied entries that need not be kept.
  void stage_trim(Batch& batch);
  void committed();

 private:
  /// How many of the oldest entries it need not keep, whatever their size.
  std::size_t trimmable() const;

  Engine& engine_;
  ShardId shard_;
  Applied applied_;
  Retention retention_;
  /// The sizes of the applied entries that are kept, oldest first.
  std::list<std::size_t> sizes_;
  std::uint64_t bytes_ = 0;
  /// The stored entries that have not been applied.
  std::list<Entry> pending_;
  std::function<void()> on_commit_;
};

}  // namespace sectional::cluster
