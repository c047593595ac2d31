#pragma once

#include <string>
#include <string_view>

// Steps through UTF-8. Bytes that are not UTF-8 read as U+FFFD.

namespace sectional::search {

/// Returns the character at byte offset `at`, and advances `at` past it.
char32_t next_character(std::string_view text, std::size_t& at);
void put_character(std::string& out, char32_t character);
std::size_t character_count(std::string_view text);
/// The longest run of whole characters that starts `text` and fits in `bytes`.
std::string_view whole_characters(std::string_view text, std::size_t bytes);

}  // namespace sectional::search
