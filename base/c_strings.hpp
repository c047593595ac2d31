#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace sectional {

/// Pointers to the strings and then a null one, as a new process's arguments and environment are given.
inline std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace sectional
