#include "config/durable_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

namespace sectional {
namespace {

void write_and_sync(const std::filesystem::path& path, int flags, std::string_view text) {
  const int file = ::open(path.c_str(), flags | O_CLOEXEC, 0600);
  // A short write sets no error of its own.
  errno = file < 0 ? errno : ENOSPC;
  const bool ok = file >= 0 &&
                  (text.empty() || ::write(file, text.data(), text.size()) == static_cast<ssize_t>(text.size())) &&
                  ::fsync(file) == 0;
  const int error = errno;
  if (file >= 0) ::close(file);
  if (!ok) throw std::system_error(error, std::generic_category(), "Cannot write " + path.string());
}

void create_with_parents(const std::filesystem::path& folder) {
  if (std::filesystem::exists(folder)) return;
  const auto parent = std::filesystem::absolute(folder).parent_path();
  create_with_parents(parent);
  std::filesystem::create_directory(folder);
  write_and_sync(parent, O_RDONLY | O_DIRECTORY, {});
}

}  // namespace

void sync_file(const std::filesystem::path& file) {
  write_and_sync(file, O_RDONLY, {});
}

void create_durable_folder(const std::filesystem::path& folder) {
  if (std::filesystem::exists(folder)) return;
  create_with_parents(folder);
  std::filesystem::permissions(folder, std::filesystem::perms::others_all, std::filesystem::perm_options::remove);
}

void replace_file(const std::filesystem::path& file, std::string_view text) {
  const auto draft = file.string() + ".new";
  write_and_sync(draft, O_WRONLY | O_CREAT | O_TRUNC, text);
  std::filesystem::rename(draft, file);
  write_and_sync(std::filesystem::absolute(file).parent_path(), O_RDONLY | O_DIRECTORY, {});
}

}  // namespace sectional
