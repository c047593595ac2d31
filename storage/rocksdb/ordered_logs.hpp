#pragma once

#include <rocksdb/file_system.h>

#include <atomic>
#include <memory>
#include <mutex>

namespace sectional {

/// A file system that syncs each write-ahead log before the next is created, which RocksDB does not. Otherwise a power
/// cut could keep an unsynced commit, and lose an earlier one that it builds on. While commits are small, the newest
/// log is also extended with zeros for them to overwrite, which makes syncs faster.
class OrderedLogs final : public rocksdb::FileSystemWrapper {
 public:
  explicit OrderedLogs(const std::shared_ptr<FileSystem>& target) : FileSystemWrapper(target) {}

  /// Whether a sync of a log has failed. What that log holds on disk is then unknown, so no further log is created.
  bool has_failed_sync() const { return has_failed_sync_; }
  /// Whether a write to the newest log has failed. RocksDB may abort if it uses that log again, even to finish it,
  /// except while it is resuming. So unless `set_resuming` is on, creating the next log fails with `NoSpace`.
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
