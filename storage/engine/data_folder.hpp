#pragma once

#include <filesystem>

namespace sectional {

/// The format that this build writes. `docs/storage-format.md` describes it.
inline constexpr unsigned kFormatVersion = 2;

/// The format of a data folder. Throws `std::runtime_error` if it cannot be read.
unsigned read_format(const std::filesystem::path& folder);
/// Marks a folder as of this build's format, durably.
void write_format(const std::filesystem::path& folder);

/// A node's data folder, created if need be and locked for as long as this object lives.
class DataFolder {
 public:
  /// Throws `std::runtime_error`, with a message for the operator, if the folder cannot be used, is in use, or holds
  /// a newer format.
  explicit DataFolder(std::filesystem::path path);
  ~DataFolder();
  DataFolder(const DataFolder&) = delete;
  DataFolder& operator=(const DataFolder&) = delete;

  std::filesystem::path store() const { return path_ / "store"; }
  std::filesystem::path saved_settings() const { return path_ / "settings.json"; }

 private:
  void check_format() const;

  std::filesystem::path path_;
  int lock_ = -1;
};

}  // namespace sectional
