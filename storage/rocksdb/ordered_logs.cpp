#include "storage/rocksdb/ordered_logs.hpp"

#include <algorithm>
#include <filesystem>

namespace sectional {

using rocksdb::FSWritableFile;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

namespace {

/// Above this many bytes a sync, writing zeros ahead saves less than it costs to write everything twice.
constexpr std::uint64_t kLargestSmallSync = 64 * 1024;
/// RocksDB preallocates tens of megabytes for a new file, which could take all the room on a nearly full disk. So
/// preallocation is off below this much free space.
constexpr std::uint64_t kLeastFreeToPreallocate = 1024 * 1024 * 1024;
constexpr std::uint64_t kZeroPiece = 64 * 1024;
constexpr std::uint64_t kMostZerosAhead = 1024 * 1024;

}  // namespace

class OrderedLogs::Log final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  Log(std::unique_ptr<FSWritableFile> file, std::string name, OrderedLogs& logs)
      : FSWritableFileOwnerWrapper(std::move(file)), name_(std::move(name)), logs_(logs) {
    const std::lock_guard lock(logs_.mutex_);
    logs_.newest_ = this;
    logs_.is_broken_ = false;
  }
  ~Log() override { retire(); }

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options, IODebugContext* debug) override {
    auto status = flag_failure(logs_.is_broken_, target()->Append(data, options, debug));
    if (!status.ok()) return status;
    size_ += data.size();
    if (size_ > zeros_end_ && syncs_are_small_) write_zeros_ahead();
    return status;
  }
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options, const rocksdb::DataVerificationInfo& /*info*/,
                  IODebugContext* debug) override {
    return Append(data, options, debug);
  }
  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    const std::uint64_t size = size_;
    syncs_are_small_ = size - synced_size_.exchange(size) <= kLargestSmallSync;
    return flag_failure(logs_.has_failed_sync_, target()->Sync(options, debug));
  }
  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return flag_failure(logs_.has_failed_sync_, target()->Fsync(options, debug));
  }
  IOStatus Close(const IOOptions& options, IODebugContext* debug) override {
    retire();
    drop_zeros();
    return target()->Close(options, debug);
  }

  /// Truncates the zeros, since RocksDB skips a record that a full disk left unfinished only at the very end of a log.
  void drop_zeros() {
    if (zeros_end_.exchange(0) > size_) target()->Truncate(size_, {}, nullptr).PermitUncheckedError();
  }

 private:
  /// A sync takes less than half as long if it need not record a new size and new blocks. A failure costs only speed.
  void write_zeros_ahead() {
    static const std::string zeros(kZeroPiece, '\0');
    zeros_end_ = size_ + std::min<std::uint64_t>(size_, kMostZerosAhead);
    std::unique_ptr<rocksdb::FSRandomRWFile> file;
    auto status = logs_.target()->NewRandomRWFile(name_, {}, &file, nullptr);
    for (std::uint64_t at = size_; status.ok() && at < zeros_end_; at += kZeroPiece) {
      status = file->Write(at, {zeros.data(), std::min(kZeroPiece, zeros_end_ - at)}, {}, nullptr);
    }
  }

  static IOStatus flag_failure(std::atomic<bool>& failed, IOStatus status) {
    if (!status.ok()) failed = true;
    return status;
  }

  void retire() {
    const std::lock_guard lock(logs_.mutex_);
    if (logs_.newest_ == this) logs_.newest_ = nullptr;
  }

  const std::string name_;
  OrderedLogs& logs_;
  std::atomic<std::uint64_t> size_ = 0;
  std::atomic<std::uint64_t> synced_size_ = 0;
  std::atomic<std::uint64_t> zeros_end_ = 0;
  std::atomic<bool> syncs_are_small_ = false;
};

IOStatus OrderedLogs::NewWritableFile(const std::string& name, const rocksdb::FileOptions& wanted,
                                      std::unique_ptr<FSWritableFile>* file, IODebugContext* debug) {
  auto options = wanted;
  std::uint64_t free = 0;
  if (GetFreeSpace(std::filesystem::path(name).parent_path(), {}, &free, nullptr).ok() &&
      free < kLeastFreeToPreallocate) {
    options.allow_fallocate = false;
  }
  if (!name.ends_with(".log")) return target()->NewWritableFile(name, options, file, debug);
  if (has_failed_sync_) return IOStatus::IOError("The last log could not be synced.");
  if (is_broken_ && !resuming_) return IOStatus::NoSpace("The last log could not be written.");
  if (auto status = sync_newest(); !status.ok()) return status;
  auto status = target()->NewWritableFile(name, options, file, debug);
  if (status.ok()) *file = std::make_unique<Log>(std::move(*file), name, *this);
  return status;
}

IOStatus OrderedLogs::sync_newest() {
  const std::lock_guard lock(mutex_);
  if (newest_ == nullptr) return IOStatus::OK();
  newest_->drop_zeros();
  return newest_->Sync({}, nullptr);
}

}  // namespace sectional
