#include "net/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

namespace sectional {
namespace {

template <class Result>
Result checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "Cannot hold attachments in the data folder");
  return result;
}

int open_nameless(const std::filesystem::path& folder) {
  auto name = (folder / "spool-XXXXXX").string();
  const int file = checked(::mkostemp(name.data(), O_CLOEXEC));
  ::unlink(name.c_str());
  return file;
}

}  // namespace

Spool::Spool(const std::filesystem::path& folder) : file_(open_nameless(folder)) {}

Spool::~Spool() {
  ::close(file_);
}

void Spool::clear() {
  checked(::ftruncate(file_, 0));
  size_ = 0;
}

void Spool::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = checked(::pwrite(file_, bytes.data(), bytes.size(), static_cast<off_t>(size_)));
    bytes.remove_prefix(static_cast<std::size_t>(written));
    size_ += static_cast<std::uint64_t>(written);
  }
}

std::size_t Spool::read(std::uint64_t offset, std::span<char> into) const {
  return static_cast<std::size_t>(checked(::pread(file_, into.data(), into.size(), static_cast<off_t>(offset))));
}

}  // namespace sectional
