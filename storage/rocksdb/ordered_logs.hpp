#pragma once

#include <rocksdb/file_system.h>

#include <atomic>
#include <memory>
#include <mutex>

namespace sectional {

/// A file system that makes RocksDB's log files one sequence on disk: each is synced before the next is made.
/// Otherwise a power cut could keep a commit that was not synced, and lose an earlier one that it builds on.
/// While commits are small, the newest log ends in zeros, which they overwrite.
class OrderedLogs final : public rocksdb::FileSystemWrapper {
 public:
  explicit OrderedLogs(const std::shared_ptr<FileSystem>& target) : FileSystemWrapper(target) {}

  /// After that, nobody knows what the log holds, and no other is made.
  bool has_failed_sync() const { return has_failed_sync_; }
  /// Whether a write to the newest log has failed. RocksDB may abort if it uses that log again, even to end it, unless
  /// it is resuming. So at other times the making of the next log fails, for lack of space.
  bool is_broken() const { return is_broken_; }
  void set_resuming(bool resuming) { resuming_ = resuming; }

  const char* Name() const override { return "OrderedLogs"; }
  rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;

 private:
  class Log;
  rocksdb::IOStatus sync_newest();

  std::atomic<bool> has_failed_sync_ = false;
  std::atomic<bool> is_broken_ = false;
  std::atomic<bool> resuming_ = false;
  std::mutex mutex_;
  Log* newest_ = nullptr;
};

}  // namespace sectional
