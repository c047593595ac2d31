#include "cli/records/input_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace sectional {
namespace {

constexpr std::size_t kBufferBytes = 256 * 1024;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

void check(bool done, const char* action, const std::string& name) {
  if (!done) throw std::system_error(errno, std::generic_category(), fmt::format("Cannot {} {}", action, name));
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "standard input" : path), file_(nullptr, std::fclose), buffer_(kBufferBytes) {
  file_.reset(path == "-" ? stdin : std::fopen(path.c_str(), "rb"));
  struct stat status{};
  check(file_ && fstat(fileno(file_.get()), &status) == 0, "open", name_);
  if (S_ISREG(status.st_mode)) {
    size_ = static_cast<std::uint64_t>(status.st_size);
  } else {
    copy_to_temporary_file();
  }
  refill();
  if (std::string_view(buffer_.data(), filled_).starts_with(kByteOrderMark)) start_.offset = kByteOrderMark.size();
  rewind();
}

void InputFile::copy_to_temporary_file() {
  decltype(file_) copy(std::tmpfile(), std::fclose);
  check(copy != nullptr, "make a temporary copy of", name_);
  while (const auto count = std::fread(buffer_.data(), 1, buffer_.size(), file_.get())) {
    check(std::fwrite(buffer_.data(), 1, count, copy.get()) == count, "make a temporary copy of", name_);
    size_ += count;
  }
  check(std::ferror(file_.get()) == 0, "read", name_);
  check(std::fflush(copy.get()) == 0, "make a temporary copy of", name_);
  file_ = std::move(copy);
}

bool InputFile::refill() {
  buffer_offset_ += filled_;
  const auto count = pread(fileno(file_.get()), buffer_.data(), buffer_.size(), static_cast<off_t>(buffer_offset_));
  check(count >= 0, "read", name_);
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

std::string InputFile::message(Line line, std::string_view text) const {
  return fmt::format("{}, line {}: {}", name_, number_of(line), text);
}

}  // namespace sectional
