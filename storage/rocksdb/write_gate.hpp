#pragma once

#include <rocksdb/db.h>
#include <rocksdb/listener.h>

#include <atomic>
#include <filesystem>
#include <mutex>
#include <vector>

#include "base/budget.hpp"
#include "base/read_mostly_mutex.hpp"
#include "storage/engine/engine.hpp"
#include "storage/rocksdb/ballast.hpp"
#include "storage/rocksdb/flush_jobs.hpp"
#include "storage/rocksdb/ordered_logs.hpp"

namespace sectional {

/// Decides whether the store accepts a write. A full disk refuses writes until it has room again, and any other failure
/// stops them until a restart. It learns of failures as RocksDB's event listener. Any thread may call it.
class WriteGate final : public rocksdb::EventListener {
 public:
  WriteGate(std::filesystem::path folder, std::shared_ptr<OrderedLogs> files, FlushJobs& flushes);

  /// Call it before opening the store for writing. It frees the ballast if the disk is nearly full, and returns whether
  /// less than the reserve was free.
  bool make_room_to_open();
  /// Call it after opening the store for writing. It grows the ballast as far as the free space allows.
  void restore_ballast();
  /// Call it once the store is open for writing.
  void set_families(std::vector<rocksdb::ColumnFamilyHandle*> families) { families_ = std::move(families); }

  /// Throws `insufficient_storage` or `storage_error` if a write with this share would be refused.
  void require_room(rocksdb::DB& db, ReserveShare share);
  /// Resumes the store if a full disk stopped it, and writes. Throws `insufficient_storage` or `storage_error`.
  void write(rocksdb::DB& db, const rocksdb::WriteOptions& options, rocksdb::WriteBatch& batch, ReserveShare share);
  /// Whether the store can write at all, if only from its reserve.
  bool is_open() const { return !stopped_ && !is_full(); }
  std::uint64_t spare_bytes() const { return std::max(free_.load(), reserve_) - reserve_; }
  bool is_stopped() const { return stopped_; }
  bool accepts_indexes() { return is_open() && has_room(ReserveShare::half); }
  /// False from when the disk has run out until its reserve is free again. Meanwhile an automatic compaction would take
  /// the little room that deletions need, fail, and start again.
  bool allows_background_compaction() const { return is_open() && !are_compactions_paused_; }
  /// Whether a write of documents would be accepted. It first tries to resume a store that a full disk stopped.
  bool accepts_documents(rocksdb::DB& db);

  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override;
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason reason, rocksdb::Status error, bool* automatic) override;

 private:
  bool is_full() const { return disk_full_count_ != recovered_count_; }
  std::uint64_t free_bytes() const;
  /// Whether the disk has this much free. A recent reading is reused if it suffices.
  bool has_free(std::uint64_t bytes);
  bool has_room(ReserveShare share);
  /// Frees or rebuilds the ballast as the share and the free space call for, and resumes a store that was full.
  void prepare(rocksdb::DB& db, ReserveShare share);
  /// Returns false if the disk is too full, and throws `storage_error` for any other failure.
  bool try_to_write(rocksdb::DB& db, const rocksdb::WriteOptions& options, rocksdb::WriteBatch& batch,
                    ReserveShare share);
  void resume(rocksdb::DB& db);
  void pause_compactions(rocksdb::DB& db, bool pauses);
  bool try_to_resume(rocksdb::DB& db);
  void stop(const rocksdb::Status& cause);

  const std::filesystem::path folder_;
  const std::shared_ptr<OrderedLogs> files_;
  FlushJobs& flushes_;
  const std::uint64_t reserve_;
  /// The ballast's full size, and the part of it that is kept for opening the store at the next start.
  const std::uint64_t ballast_bytes_ = reserve_ / 4;
  const std::uint64_t start_bytes_ = ballast_bytes_ / 4;
  std::mutex ballast_mutex_;
  Ballast ballast_{folder_};
  std::atomic<bool> is_ballast_whole_ = false;
  std::vector<rocksdb::ColumnFamilyHandle*> families_;
  std::atomic<bool> are_compactions_paused_ = false;
  std::atomic<bool> stopped_ = false;
  /// How often the disk has run out, and from how many of those shortages the store has recovered.
  std::atomic<std::uint64_t> disk_full_count_ = 0;
  std::atomic<std::uint64_t> recovered_count_ = 0;
  std::atomic<std::uint64_t> free_ = UINT64_MAX;
  std::atomic<Clock::time_point> next_look_{};
  /// Writes hold it shared, and resuming holds it exclusively.
  ReadMostlyMutex mutex_;
  Clock::time_point next_resume_;
};

}  // namespace sectional
