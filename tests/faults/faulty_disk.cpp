#include "tests/faults/faulty_disk.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <span>
#include <sstream>
#include <thread>
#include <utility>

namespace sectional {
namespace {

namespace fs = std::filesystem;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

/// An answer that does not wait for the disk has this long to get out.
constexpr std::chrono::milliseconds kLastMoment{3};
constexpr std::uint64_t kSectorBytes = 512;

/// As RocksDB's own file system reports it.
IOStatus no_space(const std::string& name) {
  auto status = IOStatus::NoSpace(name, "No space left on device");
  status.SetRetryable(true);
  return status;
}

std::string content_of(const std::string& name) {
  std::ostringstream bytes;
  bytes << std::ifstream(name, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

std::string kind_of(const std::string& name) {
  const fs::path path(name);
  const auto text = path.filename().string();
  return path.has_extension() ? path.extension().string().substr(1) : text.substr(0, text.find('-'));
}

}  // namespace

class FaultyDisk::File final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  File(std::unique_ptr<FSWritableFile> file, FaultyDisk& disk, std::string name, Synced synced)
      : FSWritableFileOwnerWrapper(std::move(file)), disk_(disk), name_(std::move(name)), synced_(std::move(synced)) {}

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options, IODebugContext* debug) override {
    const auto lock = disk_.begin("write", name_);
    const auto fits = disk_.take_space(data.size());
    size_ += fits;
    const auto status = target()->Append({data.data(), fits}, options, debug);
    return fits < data.size() ? no_space(name_) : status;
  }
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options, const rocksdb::DataVerificationInfo& /*info*/,
                  IODebugContext* debug) override {
    return Append(data, options, debug);
  }

  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    const auto lock = disk_.begin("sync", name_);
    if (auto& failing = disk_.failing_sync_;
        failing && fs::path(name_).filename().string().find(failing->first) != std::string::npos) {
      return std::exchange(failing, {})->second ? no_space(name_) : IOStatus::IOError(name_, "Input/output error");
    }
    if (!disk_.ignores_log_syncs_ || kind_of(name_) != "log") *synced_ = size_;
    return IOStatus::OK();
  }
  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override { return Sync(options, debug); }

  // Closing a file that has space set aside truncates it, which could undo a tear.
  void PrepareWrite(std::size_t /*offset*/, std::size_t /*length*/, const IOOptions& /*options*/,
                    IODebugContext* /*debug*/) override {}

 private:
  FaultyDisk& disk_;
  const std::string name_;
  const Synced synced_;
  std::uint64_t size_ = 0;
};

class FaultyDisk::Folder final : public rocksdb::FSDirectory {
 public:
  explicit Folder(FaultyDisk& disk) : disk_(disk) {}

  IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    const auto lock = disk_.begin("sync", "folder");
    disk_.undo_.clear();
    return IOStatus::OK();
  }
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return IOStatus::OK(); }

 private:
  FaultyDisk& disk_;
};

void FaultyDisk::cut_power_after(std::uint64_t calls, std::uint64_t seed, Counted counted) {
  const std::lock_guard lock(mutex_);
  calls_left_ = calls;
  counted_ = counted;
  random_.seed(seed);
}

void FaultyDisk::cut_power_now(std::uint64_t seed) {
  const std::lock_guard lock(mutex_);
  random_.seed(seed);
  cut_power("no call");
}

void FaultyDisk::fill_after(std::optional<std::uint64_t> bytes) {
  const std::lock_guard lock(mutex_);
  room_ = bytes;
}

void FaultyDisk::report_free(std::optional<std::uint64_t> bytes) {
  const std::lock_guard lock(mutex_);
  reported_free_ = bytes;
}

void FaultyDisk::fail_sync_of(std::string text, bool for_lack_of_space) {
  const std::lock_guard lock(mutex_);
  failing_sync_.emplace(std::move(text), for_lack_of_space);
}

void FaultyDisk::ignore_log_syncs() {
  const std::lock_guard lock(mutex_);
  ignores_log_syncs_ = true;
}

std::unique_lock<std::mutex> FaultyDisk::begin(const char* call, const std::string& name) {
  std::unique_lock lock(mutex_);
  const bool counts = counted_ == Counted::all_files || kind_of(name) != "log";
  if (counts && calls_left_ && (*calls_left_)-- == 0) cut_power(call + (' ' + kind_of(name)));
  return lock;
}

std::uint64_t FaultyDisk::take_space(std::uint64_t bytes) {
  if (!room_) return bytes;
  bytes = std::min(bytes, *room_);
  *room_ -= bytes;
  return bytes;
}

std::function<void()> FaultyDisk::restorer_of(const std::string& name) {
  if (!fs::exists(name)) {
    return [this, name] {
      fs::remove(name);
      files_.erase(name);
    };
  }
  auto bytes = content_of(name);
  const auto known = files_.find(name);
  auto synced = known != files_.end() ? known->second : std::make_shared<std::uint64_t>(bytes.size());
  return [this, name, content = std::move(bytes), synced = std::move(synced)] {
    std::ofstream(name, std::ios::binary) << content;
    files_[name] = synced;
  };
}

IOStatus FaultyDisk::NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                     std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* debug) {
  const auto lock = begin("create", name);
  if (room_ == 0) return no_space(name);
  undo_.push_back(restorer_of(name));
  auto status = target()->NewWritableFile(name, options, file, debug);
  if (status.ok()) {
    *file = std::make_unique<File>(std::move(*file), *this, name, files_[name] = std::make_shared<std::uint64_t>(0));
  }
  return status;
}

IOStatus FaultyDisk::NewDirectory(const std::string& /*name*/, const IOOptions& /*options*/,
                                  std::unique_ptr<rocksdb::FSDirectory>* folder, IODebugContext* /*debug*/) {
  *folder = std::make_unique<Folder>(*this);
  return IOStatus::OK();
}

IOStatus FaultyDisk::RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                                IODebugContext* debug) {
  const auto lock = begin("rename", to);
  undo_.emplace_back([source = restorer_of(from), target = restorer_of(to)] {
    source();
    target();
  });
  files_.erase(to);
  if (auto moved = files_.extract(from)) files_[to] = moved.mapped();
  return target()->RenameFile(from, to, options, debug);
}

IOStatus FaultyDisk::DeleteFile(const std::string& name, const IOOptions& options, IODebugContext* debug) {
  const auto lock = begin("delete", name);
  undo_.push_back(restorer_of(name));
  files_.erase(name);
  return target()->DeleteFile(name, options, debug);
}

IOStatus FaultyDisk::GetFreeSpace(const std::string& path, const IOOptions& options, std::uint64_t* free,
                                  IODebugContext* debug) {
  const std::lock_guard lock(mutex_);
  if (room_ != 0 && !reported_free_) return target()->GetFreeSpace(path, options, free, debug);
  *free = reported_free_.value_or(0);
  return IOStatus::OK();
}

std::uint64_t FaultyDisk::pick(std::uint64_t least, std::uint64_t most) {
  return least + random_() % (most - least + 1);
}

/// Of the bytes that were not synced, none stay, or all, or the first few, perhaps with garbage or zeros after them.
/// A log may also lose some in the middle, and keep the zeros that were written ahead.
void FaultyDisk::tear(const std::string& name, std::uint64_t synced) {
  auto bytes = content_of(name);
  const auto full_size = bytes.size();
  if (full_size <= synced) return;
  const bool is_log = kind_of(name) == "log";
  const auto size = is_log ? std::max(synced, bytes.find_last_not_of('\0') + 1) : full_size;
  const auto way = pick(0, is_log ? 6 : 5);
  const auto kept = way <= 1 ? synced : way == 2 ? size : pick(synced, size);
  const auto sector = std::max(synced, kept - kept % kSectorBytes);
  bytes.resize(size);
  if (way <= 3 || kind_of(name) == "MANIFEST") {
    bytes.resize(kept);
  } else {
    const auto lost = way == 6 ? std::span(bytes).first(sector).subspan(synced) : std::span(bytes).subspan(sector);
    std::ranges::generate(lost, [&] { return way == 5 ? static_cast<char>(random_()) : '\0'; });
  }
  if (size < full_size && pick(0, 1) == 1) bytes.resize(full_size);
  std::ofstream(name, std::ios::binary) << bytes;
}

// The lock is never released, so nothing more reaches the disk.
void FaultyDisk::cut_power(const std::string& during) {
  std::this_thread::sleep_for(kLastMoment);
  for (auto lost = pick(0, undo_.size()); lost > 0; --lost, undo_.pop_back()) undo_.back()();
  for (const auto& [name, synced] : files_) tear(name, *synced);
  std::fprintf(stderr, "power cut during %s\n", during.c_str());
  std::_Exit(0);
}

}  // namespace sectional
