#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>

#include "base/json/json_view.hpp"

namespace sectional {

/// How many unknown names of one object or query string are compared with the known ones. It bounds the cost of junk.
inline constexpr std::size_t kMostSuspectNames = 100;

/// Throws `bad_request` if the name of one of the object's members is a near miss of a known name that the object
/// lacks. Any value that is not an object passes. `noun` is what the error calls a name, such as "option".
void refuse_misspelled_members(std::string_view noun, JsonView object, std::span<const std::string_view> known);

/// Throws `bad_request` unless the value is an object with only known members. The error calls the value `what`, such
/// as "A rule", and names the known member that is nearest to an unknown one.
void require_known_members(std::string_view what, JsonView object, std::initializer_list<std::string_view> known);

inline void refuse_misspelled_members(std::string_view noun, JsonView object,
                                      std::initializer_list<std::string_view> known) {
  refuse_misspelled_members(noun, object, std::span(known.begin(), known.end()));
}

}  // namespace sectional
