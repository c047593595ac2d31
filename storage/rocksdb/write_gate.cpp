#include "storage/rocksdb/write_gate.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "base/error.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kLargestReserve = 256 << 20;
constexpr auto kSpaceCheckInterval = 20ms;
constexpr auto kResumeInterval = 200ms;
constexpr int kMostResumeWaits = 5;
/// An unused key of the catalog family. It is deleted only to give a memtable something to flush.
constexpr const char* kFillerKey = "w";

std::uint64_t reserve_for(const std::filesystem::path& folder) {
  std::error_code unknown;
  return std::min<std::uint64_t>(std::filesystem::space(folder, unknown).capacity / 16, kLargestReserve);
}

Error stopped_error() {
  return Error::storage_failed("Writes are stopped after a disk failure. See the server's log.");
}

}  // namespace

WriteGate::WriteGate(std::filesystem::path folder, std::shared_ptr<OrderedLogs> files, FlushJobs& flushes)
    : folder_(std::move(folder)), files_(std::move(files)), flushes_(flushes), reserve_(reserve_for(folder_)) {}

std::uint64_t WriteGate::free_bytes() const {
  std::uint64_t free = 0;
  return files_->GetFreeSpace(folder_, {}, &free, nullptr).ok() ? free : UINT64_MAX;
}

bool WriteGate::has_free(std::uint64_t bytes) {
  if (free_ >= bytes && Clock::now() < next_look_.load()) return true;
  const auto free = free_bytes();
  next_look_ = Clock::now() + kSpaceCheckInterval;
  if (const bool room = free >= reserve_; (free_.exchange(free) >= reserve_) != room) {
    room ? spdlog::info("the disk has room again")
         : spdlog::error("documents can only be deleted until the disk has {} bytes free", reserve_);
  }
  return free >= bytes;
}

bool WriteGate::has_room(ReserveShare share) {
  return share == ReserveShare::all || has_free(share == ReserveShare::half ? reserve_ / 2 : reserve_);
}

bool WriteGate::make_room_to_open() {
  const std::lock_guard lock(ballast_mutex_);
  const auto free = free_bytes();
  if (free < ballast_bytes_) ballast_.resize(0);
  return free < reserve_;
}

void WriteGate::restore_ballast() {
  const std::lock_guard lock(ballast_mutex_);
  const auto room = ballast_.size() + std::min(free_bytes(), 2 * reserve_);
  // A disk that is short of room still keeps some for the next start.
  const auto wanted = room >= reserve_ + ballast_bytes_ ? ballast_bytes_ : std::min(start_bytes_, room / 2);
  ballast_.resize(std::max(ballast_.size(), wanted));
  is_ballast_whole_ = ballast_.size() >= ballast_bytes_;
}

void WriteGate::prepare(rocksdb::DB& db, ReserveShare share) {
  if (stopped_) return;
  if (share == ReserveShare::all && !has_free(ballast_bytes_)) {
    const std::lock_guard lock(ballast_mutex_);
    ballast_.resize(std::min(ballast_.size(), start_bytes_));
    is_ballast_whole_ = false;
  } else if (!is_ballast_whole_ && free_ >= reserve_ + ballast_bytes_) {
    restore_ballast();
  }
  if (is_full() && has_room(share) && free_bytes() > 0) resume(db);
  if (are_compactions_paused_ && is_open() && has_free(reserve_)) {
    const std::lock_guard lock(mutex_);
    pause_compactions(db, false);
  }
}

void WriteGate::pause_compactions(rocksdb::DB& db, bool pauses) {
  if (are_compactions_paused_.exchange(pauses) == pauses) return;
  // The option holds even if RocksDB fails to record it in a file.
  for (auto* family : families_) {
    db.SetOptions(family, {{"disable_auto_compactions", pauses ? "true" : "false"}}).PermitUncheckedError();
  }
}

bool WriteGate::try_to_resume(rocksdb::DB& db) {
  if (!flushes_.is_error_in_effect()) return false;
  const std::uint64_t shortages = disk_full_count_;
  files_->set_resuming(true);
  const bool is_resumed = flushes_.resume();
  files_->set_resuming(false);
  if (!is_resumed) return false;
  if (!files_->is_broken()) {
    // Flush, so that no recovery needs the log that ends in an unfinished record. Point-in-time recovery, which follows
    // a power cut, would stop at that record and lose the later logs.
    if (!db.Delete({}, kFillerKey).ok() || !db.Flush({}).ok()) return false;
    recovered_count_ = shortages;
    return true;
  }
  // The broken log is still in use: RocksDB switches logs only to flush a memtable, and all were empty. So give one an
  // entry and flush it. `OrderedLogs` refuses the new log, which leaves an error for the next try to resume from.
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  if (db.Delete(unlogged, kFillerKey).ok()) db.Flush({}).PermitUncheckedError();
  return false;
}

void WriteGate::resume(rocksdb::DB& db) {
  const std::lock_guard lock(mutex_);
  if (!is_full() || Clock::now() < next_resume_) return;
  for (int tries = 0; tries < 2 && !stopped_; ++tries) {
    if (!try_to_resume(db)) continue;
    pause_compactions(db, !has_free(reserve_));
    return spdlog::info("writes are resumed");
  }
  next_resume_ = Clock::now() + kResumeInterval;
}

bool WriteGate::accepts_documents(rocksdb::DB& db) {
  prepare(db, ReserveShare::none);
  return is_open() && has_room(ReserveShare::none);
}

void WriteGate::require_room(rocksdb::DB& db, ReserveShare share) {
  prepare(db, share);
  if (stopped_) throw stopped_error();
  if (is_full() || !has_room(share)) throw Error::disk_full();
}

bool WriteGate::try_to_write(rocksdb::DB& db, const rocksdb::WriteOptions& options, rocksdb::WriteBatch& batch,
                             ReserveShare share) {
  prepare(db, share);
  const std::shared_lock lock(mutex_);
  if (stopped_) throw stopped_error();
  if (is_full() || !has_room(share)) return false;
  const auto status = db.Write(options, &batch);
  if (status.ok() || (!stopped_ && is_full())) return status.ok();
  stop(status);
  throw stopped_error();
}

void WriteGate::write(rocksdb::DB& db, const rocksdb::WriteOptions& options, rocksdb::WriteBatch& batch,
                      ReserveShare share) {
  // A flush or a compaction that runs out of room frees its partial files, so a write that makes room waits for that.
  for (int waits = 0; !try_to_write(db, options, batch, share); ++waits) {
    if (share != ReserveShare::all || waits == kMostResumeWaits) throw Error::disk_full();
    std::this_thread::sleep_for(kResumeInterval);
  }
}

void WriteGate::stop(const rocksdb::Status& cause) {
  if (!stopped_.exchange(true)) spdlog::critical("writes are stopped until the server restarts: {}", cause.ToString());
}

void WriteGate::OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status* error) {
  if (!error->IsNoSpace() || files_->has_failed_sync()) return stop(*error);
  // RocksDB treats a full disk as fatal in some places, and as no reason to stop writing in others. A hard error always
  // stops writes, and `DB::Resume` can clear it.
  *error = rocksdb::Status(*error, rocksdb::Status::kHardError);
  flushes_.hold();
  if (disk_full_count_++ == recovered_count_) spdlog::error("the disk is full: {}", error->ToString());
}

void WriteGate::OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                                     bool* automatic) {
  // RocksDB's own recovery would bypass `try_to_resume`, which releases the held flushes and replaces a broken log.
  *automatic = false;
}

}  // namespace sectional
