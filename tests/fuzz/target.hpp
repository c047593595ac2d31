#pragma once

#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "base/budget.hpp"

namespace sectional::fuzz {

/// One parser, and what must hold of whatever it accepts.
struct FuzzTarget {
  std::string_view name;
  /// Refuses its input by throwing an `Error`. Any other exception is a fault.
  void (*run)(std::string_view input);
  /// Small inputs that it accepts.
  std::vector<std::string> seeds;
};

using FuzzTargets = std::vector<FuzzTarget>;

FuzzTargets request_targets();
FuzzTargets query_targets();
FuzzTargets stored_targets();
FuzzTargets file_targets();

/// Aborts, and so reports the input, unless it holds.
void require(bool holds, std::source_location where = std::source_location::current());

/// For the second reading of a round trip, in which a refusal is a fault too.
template <class Read>
auto reread(Read read) noexcept {
  return read();
}

/// Removes the first line from `input`, for targets that take several texts.
std::string_view take_line(std::string_view& input);

/// Checked JSON, within the default limit on nesting.
std::string checked_json(std::string_view text);

/// Far shorter than libFuzzer's own time limit, so a loop that passes that one does not charge its budget.
Budget short_budget();

}  // namespace sectional::fuzz
