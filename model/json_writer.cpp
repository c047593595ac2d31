#include "model/json_writer.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "model/text.hpp"

namespace sectional {

void put_json_string(std::string& out, std::string_view text) {
  out += '"';
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto next = static_cast<unsigned char>(text[at]);
    if (next >= 0x20 && next != '"' && next != '\\') continue;
    out += text.substr(copied, at - copied);
    copied = at + 1;
    if (next < 0x20) {
      out += "\\u00";
      put_hex(out, text.substr(at, 1));
    } else {
      out += '\\';
      out += text[at];
    }
  }
  out += text.substr(copied);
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
