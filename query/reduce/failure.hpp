#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

// A reducer that meets values it cannot reduce must not fail the index, whose other ranges and whose rows are sound.
// So its partial reduction is the byte FF and a description, which every rereduction that includes it inherits. A
// reducer that can fail never starts a successful partial reduction with FF.

namespace sectional {

inline constexpr char kFailureMark = '\xff';

inline std::string failed_partial(std::string_view description) {
  return std::string(1, kFailureMark).append(description);
}

inline bool is_failure(std::string_view partial) {
  return partial.starts_with(kFailureMark);
}

inline std::string_view failure_description(std::string_view partial) {
  return partial.substr(1);
}

/// The first partial reduction that is a failure, or null if there is none.
inline const std::string* first_failure(std::span<const std::string> partials) {
  const auto found = std::ranges::find_if(partials, is_failure);
  return found == partials.end() ? nullptr : &*found;
}

}  // namespace sectional
