#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "cli/records/decoding.hpp"

namespace sectional {

/// A line number. The first line is 1.
enum class Line : std::uint64_t {};

/// Where a row stands in its file.
struct Place {
  Line line{};
  /// The row's number in its array, if it shares its line with other rows. Otherwise 0.
  std::uint64_t record = 0;
  /// The offsets of its first byte, and of the byte after its last.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// The most that one record may take in a file, which is also what a server takes in one request by default.
inline constexpr std::size_t kMaxRecordBytes = 64'000'000;
inline constexpr std::string_view kRecordTooLarge = "The record is larger than the limit of 64 MB.";

/// A text file that can be read many times over, as UTF-8, through a small buffer. A byte-order mark is passed over,
/// and LF, CRLF and CR all read as `\n`.
class InputFile {
 public:
  struct Position {
    std::uint64_t offset = 0;
    Line line{1};
  };

  /// The arguments are those of `open_as_utf8`.
  explicit InputFile(const std::string& path, const std::string& encoding = "UTF-8");

  const std::string& name() const { return name_; }
  std::uint64_t size() const { return size_; }
  Position position() const { return {buffer_offset_ + at_, Line{line_}}; }
  void seek(Position position);
  void rewind() { seek(start_); }

  /// The next byte, or `EOF`.
  int peek() {
    const int next = peek_raw();
    return next == '\r' ? '\n' : next;
  }
  int take() {
    const int next = peek_raw();
    if (next == EOF) return EOF;
    ++at_;
    if (next != '\n' && next != '\r') return next;
    if (next == '\r' && peek_raw() == '\n') ++at_;
    ++line_;
    return '\n';
  }
  /// Passes over white space, and peeks.
  int skip_space();
  /// Takes a line, without its end. Returns false at the end of the file. Of a line longer than `kMaxRecordBytes`,
  /// only a little more than that is kept.
  bool take_line(std::string& text);

  /// Writes a row as it stands in the file, with a line break after it. It does not move the position.
  void copy_row(const Place& place, std::FILE& out) const;

  /// Puts the place before a message: `orders.csv, line 7: text`.
  std::string message(const Place& place, std::string_view text) const;
  std::string message(Line line, std::string_view text) const { return message(Place{line}, text); }
  Error error(Line line, std::string_view text) const { return Error::bad_request(message(line, text)); }

 private:
  int peek_raw() { return at_ < filled_ || refill() ? static_cast<unsigned char>(buffer_[at_]) : EOF; }
  bool refill();

  std::string name_;
  OpenFile file_;
  std::uint64_t size_ = 0;
  Position start_;
  std::vector<char> buffer_;
  std::uint64_t buffer_offset_ = 0;
  std::size_t filled_ = 0;
  std::size_t at_ = 0;
  std::uint64_t line_ = 1;
};

/// The line as a plain number, which `fmt` can format.
inline std::uint64_t number_of(Line line) {
  return static_cast<std::uint64_t>(line);
}

}  // namespace sectional
