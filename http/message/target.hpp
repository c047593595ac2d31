#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sectional {

/// A request's path and query, decoded.
struct Target {
  /// Empty segments are dropped. Where a document's id can stand, `_design` or `_local` and the name after it are one.
  std::vector<std::string> segments;
  std::vector<std::pair<std::string, std::string>> parameters;

  /// In the query, `+` is always a space. Throws `bad_request`.
  static Target parse(std::string_view text, bool plus_is_space_in_path);
  /// Only parameters, from the body of a form. Throws `bad_request`.
  static Target of_form(std::string_view body);
};

/// Throws `bad_request`.
std::string percent_decode(std::string_view text, bool plus_is_space);
/// As one segment of a path. A colon stays as it is.
std::string percent_encode(std::string_view text);

}  // namespace sectional
