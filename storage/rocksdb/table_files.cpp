#include "storage/rocksdb/table_files.hpp"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <system_error>

namespace sectional {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

/// A larger block takes too long to decompress on a network thread.
constexpr std::size_t kMostBriefBytes = 32 * 1024;
constexpr std::uint64_t kBytesAUnit = 256;
/// Caps the cost of one brief call into RocksDB, which can read many blocks, for example while it skips deleted keys.
constexpr std::uint64_t kMostBriefCost = 512;

IOStatus failure(const std::string& name) {
  return IOStatus::IOError(name, std::generic_category().message(errno));
}

}  // namespace

class TableFile final : public rocksdb::FSRandomAccessFile {
 public:
  TableFile(std::string name, int descriptor) : name_(std::move(name)), descriptor_(descriptor) {}
  ~TableFile() override { ::close(descriptor_); }

  IOStatus Read(std::uint64_t offset, std::size_t size, const IOOptions& /*options*/, rocksdb::Slice* result,
                char* into, IODebugContext* /*debug*/) const override {
    if (auto* scope = ReadScope::current_) scope->cost_ += 1 + size / kBytesAUnit;
    *result = {into, 0};
    if (is_brief()) {
      const iovec buffer{into, size};
      if (size > kMostBriefBytes || ReadScope::current_->cost_ > kMostBriefCost ||
          ::preadv2(descriptor_, &buffer, 1, static_cast<off_t>(offset), RWF_NOWAIT) != static_cast<ssize_t>(size)) {
        return IOStatus::Busy();
      }
      *result = {into, size};
    }
    while (result->size() < size) {
      const auto done = result->size();
      const auto count = ::pread(descriptor_, into + done, size - done, static_cast<off_t>(offset + done));
      if (count < 0 && errno != EINTR) return failure(name_);
      if (count == 0) break;
      if (count > 0) *result = {into, done + static_cast<std::size_t>(count)};
    }
    return IOStatus::OK();
  }

  IOStatus Prefetch(std::uint64_t offset, std::size_t size, const IOOptions& /*options*/,
                    IODebugContext* /*debug*/) override {
    if (!is_brief()) ::readahead(descriptor_, static_cast<off_t>(offset), size);
    return IOStatus::OK();
  }

  void Hint(AccessPattern pattern) override {
    ::posix_fadvise(descriptor_, 0, 0, pattern == kRandom ? POSIX_FADV_RANDOM : POSIX_FADV_NORMAL);
  }

 private:
  static bool is_brief() { return ReadScope::current_ != nullptr && ReadScope::current_->is_brief_; }

  const std::string name_;
  const int descriptor_;
};

IOStatus TableFiles::NewRandomAccessFile(const std::string& name, const rocksdb::FileOptions& /*options*/,
                                         std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                         IODebugContext* /*debug*/) {
  const int descriptor = ::open(name.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return errno == ENOENT ? IOStatus::PathNotFound(name) : failure(name);
  *file = std::make_unique<TableFile>(name, descriptor);
  return IOStatus::OK();
}

}  // namespace sectional
