#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/key_range.hpp"

namespace rocksdb {
class ColumnFamilyHandle;
class DB;
class FileSystem;
class Status;
class WriteBatch;
}  // namespace rocksdb

namespace sectional {

/// RocksDB's column families, by kind of data. `storage/shard/keys.hpp` lists the keys of each.
enum class Family { catalog, documents, changes, indexes, history, attachments };

enum class Durability {
  /// On disk before the write returns and before any reader sees it.
  synced,
  /// Written to the log without a sync, for derived data. If a crash loses the write, it loses all later ones too.
  logged,
};

/// How far a write may draw on the reserve, the last free space of the disk.
enum class ReserveShare {
  /// For a write that makes room: it only erases, or changes the catalog. It may also free the ballast.
  all,
  /// For a write that follows from writes already accepted: an index's rows, or an entry of a shard's log.
  half,
  /// For a write that stores documents.
  none,
};

/// How an `Engine` reaches its files.
struct StoreAccess {
  /// Null for the operating system's file system.
  std::shared_ptr<rocksdb::FileSystem> file_system;
  /// If set, the engine changes no file, and nothing may be committed.
  bool read_only = false;
};

class Engine;
class DerivedCache;
class Snapshots;

/// Writes that commit together or not at all.
class Batch {
 public:
  explicit Batch(Engine& engine);
  ~Batch();
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  /// Lets the puts that follow use this share of the reserve, even if their family alone would allow less. The batch as
  /// a whole gets the smallest share of any of its puts.
  void allow(ReserveShare share);

  void put(Family family, std::string_view key, std::string_view value);
  void erase(Family family, std::string_view key);
  /// Erases every key with this prefix that is stored now. Nothing may write there until the batch commits. If the keys
  /// are many, it falls back on `erase_range`, whose caveats then apply.
  void erase_prefix(Family family, std::string_view prefix);
  /// Erases a range, which must have an end, with one range deletion. That slows reads until the compaction that the
  /// commit requests. Outside the history family, cursors go on seeing the keys until then, so use `erase_keys` for a
  /// range that will be reused.
  void erase_range(Family family, KeyRange range);

  /// Makes the writes of `other` part of this batch's commit. `other` must not change or end before then.
  void include(const Batch& other);

  /// The batch's last write of a key, which is no value if that erases it. Null if there is none, or only a range
  /// deletion. The batch must not change after the first call.
  const std::optional<std::string_view>* find(Family family, std::string_view key) const;

  /// Batches that commit at the same time, from any threads, share one log write and one sync.
  /// A full disk throws `insufficient_storage`. After a failure to sync, every later commit fails too.
  void commit(Durability durability);

 private:
  struct Pending;
  Engine& engine_;
  std::unique_ptr<Pending> pending_;
};

/// The node's one RocksDB. Any thread may call it.
class Engine {
 public:
  /// `memory` is shared by the block cache and the memtables. Throws `Error`.
  Engine(const std::filesystem::path& folder, std::uint64_t memory, const StoreAccess& access = {});
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// False while not even an index can be written, because the disk is full or has failed.
  bool is_writable() const;
  /// Whether a failure other than a full disk has stopped all writes until a restart.
  bool has_failed() const;
  /// Whether documents can be stored: the store is writable, and the disk has its whole reserve free. It may block.
  bool accepts_documents() const;

  /// How much of the disk was free at a recent write, beyond the reserve.
  std::uint64_t spare_bytes() const;

  /// RocksDB's estimate of the bytes that the keys with this prefix take in its files.
  std::uint64_t bytes_on_disk(Family family, std::string_view prefix) const;

  /// Rewrites the files that hold keys with this prefix, unless `cancelled` is set meanwhile. It blocks.
  void compact(Family family, std::string_view prefix, std::atomic<bool>& cancelled) const;

  /// Tells it that a scan has met a long run of erased keys, which includes this key. It is compacted away soon.
  void report_erased_run(Family family, std::string key) const;

  /// Rewrites and deletes files until none has a byte of what was erased in these ranges before the call. It waits for
  /// the reads that can still see that. Returns false if `cancelled` is set meanwhile.
  bool scrub(const std::vector<KeyRange>& ranges, std::atomic<bool>& cancelled) const;

  const DerivedCache& derived_cache() const;

  /// RocksDB's own objects, for the classes of `storage/rocksdb/`.
  rocksdb::DB& db() const;
  rocksdb::ColumnFamilyHandle* handle(Family family) const;
  Snapshots& snapshots() const;

 private:
  friend class Batch;
  struct State;

  void write(rocksdb::WriteBatch& writes, Durability durability, ReserveShare share);

  std::unique_ptr<State> state_;
};

/// Throws `WouldBlock` if a read on a brief budget could not be finished, and an `Error` for any other failure.
void check_status(const rocksdb::Status& status);

}  // namespace sectional
