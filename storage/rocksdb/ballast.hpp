#pragma once

#include <cstdint>
#include <filesystem>

namespace sectional {

/// The file `BALLAST` in the store, which holds nothing but disk space. Shrinking it gives a disk that is completely
/// full the room that deleting and starting need. One thread uses it at a time.
class Ballast {
 public:
  explicit Ballast(const std::filesystem::path& store);

  std::uint64_t size() const { return size_; }
  /// If the disk is too full to grow the file, or fails, the file keeps its size and nothing is thrown.
  void resize(std::uint64_t bytes);

 private:
  const std::filesystem::path path_;
  std::uint64_t size_ = 0;
};

}  // namespace sectional
