#include "base/json/misspelled_members.hpp"

#include <algorithm>

#include "base/near_miss.hpp"

namespace sectional {

void refuse_misspelled_members(std::string_view noun, JsonView object, std::span<const std::string_view> known) {
  std::string scratch;
  std::size_t suspects = 0;
  for (const auto& member : object.members()) {
    const auto name = member.name.as_string(scratch);
    if (std::ranges::find(known, name) != known.end()) continue;
    if (const auto meant = near_miss(name, known); meant && !object[*meant]) refuse_near_miss(noun, name, known);
    if (++suspects == kMostSuspectNames) return;
  }
}

}  // namespace sectional
