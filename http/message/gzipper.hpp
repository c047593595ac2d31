#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sectional {

/// Makes a gzip stream of pieces. Each piece is compressed by itself and can be read as soon as it arrives, so a stream
/// that waits holds no memory and holds nothing back.
class Gzipper {
 public:
  /// Appends the piece, after the stream's header if it is the first. It takes about 2 µs a kilobyte.
  void add(std::string_view piece, std::string& out);
  /// Appends the stream's end. `add` must have been called.
  void finish(std::string& out) const;

 private:
  bool has_begun_ = false;
  std::uint32_t checksum_ = 0;
  /// The bytes so far, modulo 2^32 as gzip has it.
  std::uint32_t length_ = 0;
};

}  // namespace sectional
