#include "storage/write_gate.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <mutex>

#include "model/error.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kLargestReserve = 256 << 20;
constexpr auto kLookInterval = 20ms;
constexpr auto kResumeInterval = 200ms;
/// In the catalog family. It is only ever erased.
constexpr const char* kFillerKey = "w";

std::uint64_t reserve_for(const std::filesystem::path& folder) {
  std::error_code unknown;
  return std::min<std::uint64_t>(std::filesystem::space(folder, unknown).capacity / 16, kLargestReserve);
}

Error stopped_error() {
  return Error::internal("storage_error", "Writes are stopped after a disk failure. See the server's log.");
}

}  // namespace

WriteGate::WriteGate(std::filesystem::path folder, std::shared_ptr<OrderedLogs> files, FlushJobs& flushes)
    : folder_(std::move(folder)), files_(std::move(files)), flushes_(flushes), reserve_(reserve_for(folder_)) {}

bool WriteGate::has_room() {
  std::uint64_t free = 0;
  const bool room = !files_->GetFreeSpace(folder_, {}, &free, nullptr).ok() || free >= reserve_;
  next_look_ = Clock::now() + kLookInterval;
  if (had_room_.exchange(room) != room) {
    room ? spdlog::info("the disk has room again")
         : spdlog::error("writes are refused until the disk has {} bytes free", reserve_);
  }
  return room;
}

bool WriteGate::had_room_lately() {
  return (had_room_ && Clock::now() < next_look_.load()) || has_room();
}

bool WriteGate::try_to_resume(rocksdb::DB& db) {
  if (!flushes_.is_error_in_effect()) return false;
  const std::uint64_t shortages = shortages_;
  files_->set_resuming(true);
  const bool is_resumed = flushes_.resume();
  files_->set_resuming(false);
  if (!is_resumed) return false;
  if (!files_->is_broken()) {
    // A log with an unfinished record must not be needed again: a recovery from a torn end would stop there.
    if (!db.Delete({}, kFillerKey).ok() || !db.Flush({}).ok()) return false;
    overcome_ = shortages;
    return true;
  }
  // RocksDB replaces the log only to flush a memtable, and all were empty. So one gets an entry, and its flush fails
  // for want of a new log, which gives the next try something to resume from.
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  if (db.Delete(unlogged, kFillerKey).ok()) db.Flush({}).PermitUncheckedError();
  return false;
}

void WriteGate::resume(rocksdb::DB& db) {
  const std::lock_guard lock(mutex_);
  if (!is_full() || Clock::now() < next_resume_ || !has_room()) return;
  for (int tries = 0; tries < 2 && !stopped_; ++tries) {
    if (try_to_resume(db)) return spdlog::info("writes are resumed");
  }
  next_resume_ = Clock::now() + kResumeInterval;
}

bool WriteGate::takes_documents(rocksdb::DB& db) {
  if (!stopped_ && is_full()) resume(db);
  return is_open() && had_room_lately();
}

void WriteGate::write(rocksdb::DB& db, const rocksdb::WriteOptions& options, rocksdb::WriteBatch& batch, Claim claim) {
  if (!stopped_ && is_full()) resume(db);
  const std::shared_lock lock(mutex_);
  if (stopped_) throw stopped_error();
  if (is_full() || (claim == Claim::ordinary && !had_room_lately())) throw Error::disk_full();
  const auto status = db.Write(options, &batch);
  if (status.ok()) return;
  if (!stopped_ && is_full()) throw Error::disk_full();
  stop(status);
  throw stopped_error();
}

void WriteGate::stop(const rocksdb::Status& cause) {
  if (!stopped_.exchange(true)) spdlog::critical("writes are stopped until the server restarts: {}", cause.ToString());
}

void WriteGate::OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status* error) {
  if (!error->IsNoSpace() || files_->has_failed_sync()) return stop(*error);
  // RocksDB takes a full disk as fatal in some places, and as no reason to stop writing in others.
  *error = rocksdb::Status(*error, rocksdb::Status::kHardError);
  flushes_.hold();
  if (shortages_++ == overcome_) spdlog::error("the disk is full: {}", error->ToString());
}

void WriteGate::OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                                     bool* automatic) {
  *automatic = false;
}

}  // namespace sectional
