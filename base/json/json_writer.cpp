#include "base/json/json_writer.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/text.hpp"

namespace sectional {

namespace {

bool needs_escape(char character) {
  return static_cast<unsigned char>(character) < 0x20 || character == '"' || character == '\\';
}

/// How many bytes at the start need no escape. It looks at eight at a time.
std::size_t plain_length(std::string_view text) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  const auto has_below = [](std::uint64_t word, std::uint64_t limit) { return (word - kOnes * limit) & ~word; };
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, &text[at], sizeof word);
    const auto found = has_below(word, 0x20) | has_below(word ^ kOnes * '"', 1) | has_below(word ^ kOnes * '\\', 1);
    if ((found & kOnes * 0x80) != 0) break;
  }
  while (at < text.size() && !needs_escape(text[at])) ++at;
  return at;
}

}  // namespace

void put_json_string(std::string& out, std::string_view text) {
  out += '"';
  for (auto plain = plain_length(text); plain < text.size(); plain = plain_length(text)) {
    out += text.substr(0, plain);
    if (static_cast<unsigned char>(text[plain]) < 0x20) {
      out += "\\u00";
      put_hex(out, text.substr(plain, 1));
    } else {
      out += '\\';
      out += text[plain];
    }
    text.remove_prefix(plain + 1);
  }
  out += text;
  out += '"';
}

std::string json_string(std::string_view text) {
  std::string out;
  put_json_string(out, text);
  return out;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  put_json_string(next_value(), name);
  out_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  put_json_string(next_value(), text);
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  if (!std::isfinite(number)) return null();
  // A whole number keeps its digits: 1000000, not 1e+06.
  if (std::abs(number) < 0x1p53 && number == std::trunc(number)) return value(static_cast<std::int64_t>(number));
  std::array<char, 32> digits{};
  const auto* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  return raw({digits.data(), end});
}

}  // namespace sectional
