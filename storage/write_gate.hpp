#pragma once

#include <rocksdb/db.h>
#include <rocksdb/listener.h>

#include <atomic>
#include <filesystem>

#include "model/budget.hpp"
#include "model/read_mostly_mutex.hpp"
#include "storage/flush_jobs.hpp"
#include "storage/ordered_logs.hpp"

namespace sectional {

/// Decides whether the store takes a write. A full disk refuses writes until it has room again, and any other failure
/// stops them for good. RocksDB reports its failures to it. Any thread may call it.
class WriteGate final : public rocksdb::EventListener {
 public:
  /// What a batch may use of the disk.
  enum class Claim {
    /// It stores documents, and must leave the reserve alone.
    ordinary,
    /// It erases, indexes or changes the catalog, which is what makes room and keeps queries working.
    reserve,
  };

  WriteGate(std::filesystem::path folder, std::shared_ptr<OrderedLogs> files, FlushJobs& flushes);

  /// Throws `insufficient_storage` or `storage_error`. After a full disk, it first resumes the store.
  void write(rocksdb::DB& db, const rocksdb::WriteOptions& options, rocksdb::WriteBatch& batch, Claim claim);
  /// Whether the store can write at all, if only from its reserve.
  bool is_open() const { return !stopped_ && !is_full(); }
  /// Whether it would take an ordinary write. It resumes the store as `write` does.
  bool takes_documents(rocksdb::DB& db);

  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override;
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason reason, rocksdb::Status error, bool* automatic) override;

 private:
  bool is_full() const { return shortages_ != overcome_; }
  bool has_room();
  bool had_room_lately();
  void resume(rocksdb::DB& db);
  bool try_to_resume(rocksdb::DB& db);
  void stop(const rocksdb::Status& cause);

  const std::filesystem::path folder_;
  const std::shared_ptr<OrderedLogs> files_;
  FlushJobs& flushes_;
  const std::uint64_t reserve_;
  std::atomic<bool> stopped_ = false;
  /// How often the disk has run out, and how many of those times the store has been resumed after.
  std::atomic<std::uint64_t> shortages_ = 0;
  std::atomic<std::uint64_t> overcome_ = 0;
  std::atomic<bool> had_room_ = true;
  std::atomic<Clock::time_point> next_look_{};
  /// Writes share it, and resuming has it alone.
  ReadMostlyMutex mutex_;
  Clock::time_point next_resume_;
};

}  // namespace sectional
