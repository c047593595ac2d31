#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sectional {

/// A request's path and query, decoded.
struct Target {
  /// The path's non-empty segments. In a document id's position, `_design/name` or `_local/name` is a single segment.
  std::vector<std::string> segments;
  std::vector<std::pair<std::string, std::string>> parameters;

  /// In the query, `+` is always a space. Throws `bad_request`.
  static Target parse(std::string_view text, bool plus_is_space_in_path);
  /// Parses a URL-encoded form body into `parameters`. Throws `bad_request`.
  static Target of_form(std::string_view body);
};

/// Throws `bad_request`.
std::string percent_decode(std::string_view text, bool plus_is_space);
/// Encodes text for use as one path segment. Colons are left unescaped.
std::string percent_encode(std::string_view text);

}  // namespace sectional
