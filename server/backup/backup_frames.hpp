#pragma once

#include <string>
#include <string_view>

// A backup's bytes are frames: each is a mutation's encoding after its length as a fixed64, and an empty one ends them.

namespace sectional {

void put_frame(std::string& out, std::string_view content);

/// Cuts a backup's bytes, which come in pieces of any size, between frames.
class FrameCutter {
 public:
  /// The frames that this piece completes, valid until the next call. It takes no more after a malformed length.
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
