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

/// Decides whether the store takes a write. A full disk refuses writes until it has room again, and any other failure
/// stops them for good. RocksDB reports its failures to it. Any thread may call it.
class WriteGate final : public rocksdb::EventListener {
 public:
  WriteGate(std::filesystem::path folder, std::shared_ptr<OrderedLogs> files, FlushJobs& flushes);

  /// Call these two before and after opening the store for writing. The first frees the ballast if the disk is nearly
  /// full, and says whether it is.
  bool make_room_to_open();
  void restore_ballast();
  /// Call it once the store is open for writing.
  void set_families(std::vector<rocksdb::ColumnFamilyHandle*> families) { families_ = std::move(families); }

  /// Throws as `write` does, where a write with this share would be refused.
  void require_room(rocksdb::DB& db, ReserveShare share);
  /// Throws `insufficient_storage` or `storage_error`. After a full disk, it first resumes the store.
  void write(rocksdb::DB& db, const rocksdb::WriteOptions& options, rocksdb::WriteBatch& batch, ReserveShare share);
  /// Whether the store can write at all, if only from its reserve.
  bool is_open() const { return !stopped_ && !is_full(); }
  bool is_stopped() const { return stopped_; }
  bool takes_indexes() { return is_open() && has_room(ReserveShare::half); }
  /// False from when the disk has run out until it has its reserve again. A compaction that nobody asked for would
  /// take the little room that deletions need, fail, and start again.
  bool allows_background_compaction() const { return is_open() && !are_compactions_paused_; }
  /// Whether it would take an ordinary write. It resumes the store as `write` does.
  bool takes_documents(rocksdb::DB& db);

  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override;
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason reason, rocksdb::Status error, bool* automatic) override;

 private:
  bool is_full() const { return shortages_ != overcome_; }
  std::uint64_t free_bytes() const;
  /// Whether the disk had this much free a moment ago, or has now.
  bool has_free(std::uint64_t bytes);
  bool has_room(ReserveShare share);
  /// Frees or rebuilds the ballast as the share and the free space call for, and resumes a store that was full.
  void prepare(rocksdb::DB& db, ReserveShare share);
  /// False if the disk is too full.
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
  /// The ballast's full size, and the part of it that only a start may free.
  const std::uint64_t ballast_bytes_ = reserve_ / 4;
  const std::uint64_t start_bytes_ = ballast_bytes_ / 4;
  std::mutex ballast_mutex_;
  Ballast ballast_{folder_};
  std::atomic<bool> is_ballast_whole_ = false;
  std::vector<rocksdb::ColumnFamilyHandle*> families_;
  std::atomic<bool> are_compactions_paused_ = false;
  std::atomic<bool> stopped_ = false;
  /// How often the disk has run out, and how many of those times the store has been resumed after.
  std::atomic<std::uint64_t> shortages_ = 0;
  std::atomic<std::uint64_t> overcome_ = 0;
  std::atomic<std::uint64_t> free_ = UINT64_MAX;
  std::atomic<Clock::time_point> next_look_{};
  /// Writes share it, and resuming has it alone.
  ReadMostlyMutex mutex_;
  Clock::time_point next_resume_;
};

}  // namespace sectional
