#include <filesystem>
#include <fstream>

#include "base/crypto/crypto.hpp"
#include "base/error.hpp"
#include "config/durable_file.hpp"
#include "server/backup/destination/destination.hpp"

namespace sectional::backups {
namespace {

namespace fs = std::filesystem;

class Folder final : public Destination {
 public:
  explicit Folder(fs::path root) : root_(std::move(root)) {}

  void write(const std::string& name, std::string_view bytes) override {
    // A folder that has gone, as with its disk, must not come back empty in its place.
    require_root();
    create_durable_folder((root_ / name).parent_path());
    try {
      replace_file(root_ / name, bytes);
    } catch (const std::system_error&) {
      std::error_code ignored;
      fs::remove(root_ / (name + ".new"), ignored);
      throw;
    }
  }

  void write_first(const std::string& name, std::string_view bytes) override {
    create_durable_folder(root_);
    const auto draft = name + '.' + random_uuid();
    write(draft, bytes);
    std::error_code failure;
    fs::create_hard_link(root_ / draft, root_ / name, failure);
    // Some file systems have no hard links.
    if (failure && !fs::exists(root_ / name)) fs::rename(root_ / draft, root_ / name);
    remove(draft);
    sync_file(root_);
  }

  std::optional<std::string> read(const std::string& name, std::uint64_t offset, std::uint64_t length) override {
    const auto path = root_ / name;
    std::ifstream file;
    file.rdbuf()->pubsetbuf(nullptr, 0);
    file.open(path, std::ios::binary | std::ios::ate);
    if (!file && errno == ENOENT) return std::nullopt;
    const auto size = file ? static_cast<std::uint64_t>(file.tellg()) : 0;
    std::string bytes(std::min(length, size - std::min(offset, size)), '\0');
    if (!file.seekg(static_cast<std::streamoff>(std::min(offset, size))).read(bytes.data(), std::ssize(bytes)))
      throw std::system_error(errno, std::generic_category(), "Cannot read " + path.string());
    return bytes;
  }

  std::vector<File> list(const std::string& folder) override {
    require_root();
    std::vector<File> files;
    add_files(folder, files);
    return files;
  }

  void remove(const std::string& name) override {
    fs::remove(root_ / name);
    // This fails unless the file was its folder's last.
    if (std::error_code ignored; name.find('/') != std::string::npos) fs::remove((root_ / name).parent_path(), ignored);
  }

 private:
  void require_root() const {
    if (!fs::is_directory(root_)) throw Error::unavailable("There is no folder " + root_.string() + ".");
  }

  /// Others may remove files and folders meanwhile.
  void add_files(const std::string& folder, std::vector<File>& files) const {
    std::error_code failure;
    const fs::directory_iterator entries(root_ / folder, failure);
    if (failure && failure != std::errc::no_such_file_or_directory)
      throw std::system_error(failure, "Cannot list " + (root_ / folder).string());
    for (const auto& entry : entries) {
      auto name = folder + '/' + entry.path().filename().string();
      if (entry.is_directory(failure)) {
        add_files(name, files);
      } else if (const auto bytes = entry.file_size(failure); !failure && !name.ends_with(".new")) {
        files.push_back({std::move(name), bytes});
      }
    }
  }

  const fs::path root_;
};

}  // namespace

std::unique_ptr<Destination> open_folder(const std::string& path) {
  return std::make_unique<Folder>(path);
}

}  // namespace sectional::backups
