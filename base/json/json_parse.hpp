#pragma once

#include <string>
#include <string_view>

namespace sectional {

/// Checks untrusted JSON and returns it in the form that `JsonView` reads: no byte-order mark, no white space between
/// tokens, and of members that share a name only the last. Member order and the spelling of numbers and strings
/// survive. Throws `bad_request` for text that is not UTF-8 JSON or nests more than `max_depth` containers. The outer
/// `envelope_depth` levels, such as a `{"docs": [...]}` around documents, do not count.
std::string parse_json(std::string_view text, std::size_t max_depth, std::size_t envelope_depth = 0);

/// Where `parse_json` would throw, this returns the empty text, which `JsonView` reads as the missing value.
std::string parse_json_or_missing(std::string_view text, std::size_t max_depth);

/// Estimates how many values unvalidated JSON holds. The cost of parsing grows with that count as well as the size.
std::size_t count_json_values(std::string_view text);

}  // namespace sectional
