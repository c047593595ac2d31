#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

namespace sectional {

/// A nameless file for a body that must not sit in memory and may have to be sent twice. It vanishes with the object
/// or the process. Every method blocks, and throws `std::system_error`.
class Spool {
 public:
  explicit Spool(const std::filesystem::path& folder);
  ~Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  std::uint64_t size() const { return size_; }
  void clear();
  void append(std::string_view bytes);
  /// Returns how much it read: 0 at the end.
  std::size_t read(std::uint64_t offset, std::span<char> into) const;

 private:
  int file_;
  std::uint64_t size_ = 0;
};

}  // namespace sectional
