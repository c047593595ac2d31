#pragma once

#include <string>
#include <string_view>

// A backup is a series of frames, each a fixed64 length and then an encoded mutation. An empty frame ends it.

namespace sectional {

void put_frame(std::string& out, std::string_view content);

/// Regroups a backup's bytes, which come in pieces of any size, into whole frames.
class FrameCutter {
 public:
  /// The frames that this piece completes, valid until the next call. After a malformed length it returns no more.
  std::string_view take(std::string_view piece);
  /// Whether the last bytes were the empty frame.
  bool ended_well() const { return ended_ && !broken_ && given_ == buffer_.size(); }

 private:
  std::string buffer_;
  /// How much of the buffer the last call returned.
  std::size_t given_ = 0;
  bool ended_ = false;
  bool broken_ = false;
};

}  // namespace sectional
