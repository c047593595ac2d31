#include "storage/rocksdb/ballast.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <tuple>

namespace sectional {

Ballast::Ballast(const std::filesystem::path& store) : path_(store / "BALLAST") {
  std::error_code missing;
  if (const auto size = std::filesystem::file_size(path_, missing); !missing) size_ = size;
}

void Ballast::resize(std::uint64_t bytes) {
  if (bytes == size_) return;
  const int file = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
  if (file < 0) return;
  const auto length = static_cast<off_t>(bytes);
  if ((bytes > size_ ? ::posix_fallocate(file, 0, length) : ::ftruncate(file, length)) == 0) {
    size_ = bytes;
  } else {
    // A growth that fails may have taken some blocks.
    std::ignore = ::ftruncate(file, static_cast<off_t>(size_));
  }
  ::close(file);
}

}  // namespace sectional
