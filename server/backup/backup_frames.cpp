#include "server/backup/backup_frames.hpp"

#include "base/bytes.hpp"

namespace sectional {
namespace {

constexpr std::size_t kLengthBytes = 8;
/// Larger than any document that the settings allow.
constexpr std::uint64_t kMostFrameBytes = std::uint64_t{4} << 30;

}  // namespace

void put_frame(std::string& out, std::string_view content) {
  put_fixed64(out, content.size());
  out += content;
}

std::string_view FrameCutter::take(std::string_view piece) {
  if (broken_) return {};
  buffer_.erase(0, given_).append(piece);
  for (given_ = 0; buffer_.size() - given_ >= kLengthBytes;) {
    const auto length = ByteReader(std::string_view(buffer_).substr(given_)).fixed64();
    broken_ = ended_ || length > kMostFrameBytes;
    if (broken_ || length > buffer_.size() - given_ - kLengthBytes) break;
    ended_ = length == 0;
    given_ += kLengthBytes + length;
  }
  return std::string_view(buffer_).substr(0, given_);
}

}  // namespace sectional
