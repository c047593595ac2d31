#include "storage/rocksdb/synced_mark.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <tuple>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace sectional {

SyncedMark::SyncedMark(const std::filesystem::path& store, bool read_only)
    : path_(store / "SYNCED"),
      file_(::open(path_.c_str(), (read_only ? O_RDONLY : O_RDWR | O_CREAT) | O_CLOEXEC, 0644)) {
  std::string bytes(sizeof at_start_, '\0');
  if (::pread(file_, bytes.data(), bytes.size(), 0) == std::ssize(bytes)) at_start_ = ByteReader(bytes).fixed64();
}

SyncedMark::~SyncedMark() {
  if (file_ >= 0) ::close(file_);
}

void SyncedMark::require_reached(std::uint64_t sequence) const {
  if (sequence >= at_start_) return;
  throw Error::corrupt("The store's log is damaged or missing, and acknowledged writes are lost with it. Restore a " +
                       ("backup, or delete " + path_.string()) + " to go on without them.");
}

void SyncedMark::set(std::uint64_t sequence) const {
  std::string bytes;
  put_fixed64(bytes, sequence);
  // A failure leaves an older number, which is still true.
  std::ignore = ::pwrite(file_, bytes.data(), bytes.size(), 0);
}

}  // namespace sectional
