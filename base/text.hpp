#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace sectional {

/// The integer that the whole of `text` spells, if it fits `T`.
template <class T>
std::optional<T> parse_integer(std::string_view text, int base = 10) {
  T value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Calls `use` with each piece between separators that is not empty.
template <class Use>
void for_each_piece(std::string_view text, char separator, Use use) {
  while (!text.empty()) {
    const auto piece = text.substr(0, text.find(separator));
    if (!piece.empty()) use(piece);
    text.remove_prefix(piece.size() == text.size() ? piece.size() : piece.size() + 1);
  }
}

/// Changes only ASCII letters.
std::string lower_case(std::string_view text);

/// Strips spaces, tabs and line breaks from both ends.
std::string_view trim(std::string_view text);

bool is_utf8(std::string_view bytes);

/// Users' text made fit to quote in an error or a log line: short, valid UTF-8, and without control characters.
std::string excerpt(std::string_view text, std::size_t max_bytes = 120);

/// Lower-case hexadecimal.
void put_hex(std::string& out, std::string_view bytes);
std::string to_hex(std::string_view bytes);
/// Decodes lower-case hexadecimal. Returns nothing for any other text.
std::optional<std::string> from_hex(std::string_view text);

std::string to_base64(std::string_view bytes);
/// Base64 with the URL-safe alphabet and no padding, for tokens and bookmarks.
std::string to_base64url(std::string_view bytes);
/// Reads either Base64 alphabet, padded or not.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace sectional
