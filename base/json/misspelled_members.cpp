#include "base/json/misspelled_members.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/near_miss.hpp"
#include "base/text.hpp"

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

void require_known_members(std::string_view what, JsonView object, std::initializer_list<std::string_view> known) {
  if (!object.is_object()) throw Error::bad_request(std::string(what) + " must be a JSON object.");
  for (const auto& member : object.members()) refuse_unknown("member", member.name.as_string(), known);
}

}  // namespace sectional
