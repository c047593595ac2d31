#include "tests/simulation/disk.hpp"

#include <rocksdb/file_system.h>

#include "tests/simulation/scheduler.hpp"

namespace sectional::simulation {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class Disk::File final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  File(std::unique_ptr<FSWritableFile> file, std::uint64_t& synced)
      : FSWritableFileOwnerWrapper(std::move(file)), synced_(synced) {}

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    const auto size = target()->GetFileSize(options, debug);
    sleep(random_time(std::chrono::microseconds(100), std::chrono::milliseconds(5)));
    synced_ = size;
    return IOStatus::OK();
  }

  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override { return Sync(options, debug); }

 private:
  std::uint64_t& synced_;
};

class Disk::Files final : public rocksdb::FileSystemWrapper {
 public:
  explicit Files(Disk& disk) : FileSystemWrapper(FileSystem::Default()), disk_(disk) {}

  const char* Name() const override { return "SimulatedDisk"; }

  IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& wanted,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* debug) override {
    const auto short_name = std::filesystem::path(name).filename().string();
    // RocksDB does without this file, and making it takes most of the time of a start.
    if (short_name.starts_with("OPTIONS-")) return IOStatus::NotSupported();
    auto options = wanted;
    options.allow_fallocate = false;
    auto status = target()->NewWritableFile(name, options, file, debug);
    if (status.ok()) *file = std::make_unique<File>(std::move(*file), disk_.synced_bytes_[short_name] = 0);
    return status;
  }

  /// The store then writes no zeros ahead of its log.
  IOStatus NewRandomRWFile(const std::string& /*name*/, const rocksdb::FileOptions& /*options*/,
                           std::unique_ptr<rocksdb::FSRandomRWFile>* /*file*/, IODebugContext* /*debug*/) override {
    return IOStatus::NotSupported();
  }

  IOStatus GetFreeSpace(const std::string& /*path*/, const IOOptions& /*options*/, std::uint64_t* free,
                        IODebugContext* /*debug*/) override {
    *free = std::uint64_t{1} << 40;
    return IOStatus::OK();
  }

 private:
  Disk& disk_;
};

StoreAccess Disk::access() {
  return {std::make_shared<Files>(*this)};
}

void Disk::lose_unsynced(const std::filesystem::path& copy) const {
  for (const auto& [name, synced] : synced_bytes_) {
    if (!std::filesystem::exists(copy / name)) continue;
    const auto unsynced = std::filesystem::file_size(copy / name) - synced;
    std::filesystem::resize_file(copy / name, synced + (one_in(2) ? 0 : random_below(unsynced + 1)));
  }
}

}  // namespace sectional::simulation
