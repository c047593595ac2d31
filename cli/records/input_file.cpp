#include "cli/records/input_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace sectional {
namespace {

constexpr std::size_t kBufferBytes = 256 * 1024;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

}  // namespace

InputFile::InputFile(const std::string& path, const std::string& encoding)
    : name_(shown_name(path)), file_(open_as_utf8(path, encoding)), buffer_(kBufferBytes) {
  struct stat status{};
  check_io(fstat(fileno(file_.get()), &status) == 0, "read", name_);
  size_ = static_cast<std::uint64_t>(status.st_size);
  refill();
  if (std::string_view(buffer_.data(), filled_).starts_with(kByteOrderMark)) start_.offset = kByteOrderMark.size();
  rewind();
}

bool InputFile::refill() {
  buffer_offset_ += filled_;
  const auto count = pread(fileno(file_.get()), buffer_.data(), buffer_.size(), static_cast<off_t>(buffer_offset_));
  check_io(count >= 0, "read", name_);
  filled_ = static_cast<std::size_t>(count);
  at_ = 0;
  return filled_ > 0;
}

void InputFile::seek(Position position) {
  if (position.offset < buffer_offset_ || position.offset > buffer_offset_ + filled_) {
    buffer_offset_ = position.offset;
    filled_ = 0;
  }
  at_ = position.offset - buffer_offset_;
  line_ = number_of(position.line);
}

int InputFile::skip_space() {
  for (int next = peek();; next = peek()) {
    if (next != ' ' && next != '\t' && next != '\n') return next;
    take();
  }
}

bool InputFile::take_line(std::string& text) {
  text.clear();
  if (peek() == EOF) return false;
  while (peek() != EOF && peek() != '\n') {
    const std::string_view rest(buffer_.data() + at_, filled_ - at_);
    const auto* end = std::ranges::find_if(rest, [](char next) { return next == '\n' || next == '\r'; });
    if (text.size() <= kMaxRecordBytes) text.append(rest.begin(), end);
    at_ += static_cast<std::size_t>(end - rest.begin());
  }
  take();
  return true;
}

void InputFile::copy_row(const Place& place, std::FILE& out) const {
  std::string piece;
  for (auto at = place.begin; at < place.end; at += piece.size()) {
    piece.resize(std::min<std::uint64_t>(place.end - at, kBufferBytes));
    check_io(pread(fileno(file_.get()), piece.data(), piece.size(), static_cast<off_t>(at)) == std::ssize(piece),
             "read", name_);
    std::fwrite(piece.data(), 1, piece.size(), &out);
  }
  if (!piece.ends_with('\n')) std::fputc('\n', &out);
}

std::string InputFile::message(const Place& place, std::string_view text) const {
  const auto record = place.record > 0 ? fmt::format(", record {}", place.record) : "";
  return fmt::format("{}, line {}{}: {}", name_, number_of(place.line), record, text);
}

}  // namespace sectional
