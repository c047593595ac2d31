#include "storage/ordered_logs.hpp"

namespace sectional {

using rocksdb::FSWritableFile;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class OrderedLogs::Log final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  Log(std::unique_ptr<FSWritableFile> file, OrderedLogs& logs)
      : FSWritableFileOwnerWrapper(std::move(file)), logs_(logs) {
    const std::lock_guard lock(logs_.mutex_);
    logs_.newest_ = this;
    logs_.is_broken_ = false;
  }
  ~Log() override { retire(); }

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options, IODebugContext* debug) override {
    return noting(logs_.is_broken_, target()->Append(data, options, debug));
  }
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options, const rocksdb::DataVerificationInfo& info,
                  IODebugContext* debug) override {
    return noting(logs_.is_broken_, target()->Append(data, options, info, debug));
  }
  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    return noting(logs_.has_failed_sync_, target()->Sync(options, debug));
  }
  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return noting(logs_.has_failed_sync_, target()->Fsync(options, debug));
  }
  IOStatus Close(const IOOptions& options, IODebugContext* debug) override {
    retire();
    return target()->Close(options, debug);
  }

 private:
  static IOStatus noting(std::atomic<bool>& failed, IOStatus status) {
    if (!status.ok()) failed = true;
    return status;
  }

  void retire() {
    const std::lock_guard lock(logs_.mutex_);
    if (logs_.newest_ == this) logs_.newest_ = nullptr;
  }

  OrderedLogs& logs_;
};

IOStatus OrderedLogs::NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                      std::unique_ptr<FSWritableFile>* file, IODebugContext* debug) {
  if (!name.ends_with(".log")) return target()->NewWritableFile(name, options, file, debug);
  if (has_failed_sync_) return IOStatus::IOError("The last log could not be synced.");
  if (is_broken_ && !resuming_) return IOStatus::NoSpace("The last log could not be written.");
  if (auto status = sync_newest(); !status.ok()) return status;
  auto status = target()->NewWritableFile(name, options, file, debug);
  if (status.ok()) *file = std::make_unique<Log>(std::move(*file), *this);
  return status;
}

IOStatus OrderedLogs::sync_newest() {
  const std::lock_guard lock(mutex_);
  return newest_ != nullptr ? newest_->Sync({}, nullptr) : IOStatus::OK();
}

}  // namespace sectional
