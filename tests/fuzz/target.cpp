#include "tests/fuzz/target.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/json/json_parse.hpp"

namespace sectional::fuzz {

void require(bool holds, std::source_location where) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: a property does not hold\n", where.file_name(), where.line());
  std::abort();
}

std::string_view take_line(std::string_view& input) {
  const auto line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(line.size() + 1, input.size()));
  return line;
}

std::string checked_json(std::string_view text) {
  return parse_json(text, 256);
}

Budget short_budget() {
  return Budget::until(Clock::now() + std::chrono::milliseconds(200));
}

}  // namespace sectional::fuzz
