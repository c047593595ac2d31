#include "base/key_range.hpp"

#include <algorithm>

namespace sectional {

std::string key_after(std::string_view key) {
  std::string after(key);
  after += '\0';
  return after;
}

std::optional<std::string> key_after_prefix(std::string_view prefix) {
  const auto last = prefix.find_last_not_of('\xff');
  if (last == std::string_view::npos) return std::nullopt;
  std::string after(prefix.substr(0, last + 1));
  after.back() = static_cast<char>(static_cast<unsigned char>(after.back()) + 1);
  return after;
}

KeyRange KeyRange::only(std::string_view key) {
  return {std::string(key), key_after(key)};
}

KeyRange KeyRange::with_prefix(std::string_view prefix) {
  return {std::string(prefix), key_after_prefix(prefix)};
}

KeyRange KeyRange::intersect(const KeyRange& other) const {
  const bool ends_first = end && (!other.end || *end < *other.end);
  return {std::max(begin, other.begin), ends_first ? end : other.end};
}

KeyRange KeyRange::past(std::string_view key, Direction direction) const {
  return intersect(direction == Direction::ascending ? KeyRange{key_after(key), {}} : KeyRange{"", std::string(key)});
}

KeyRange KeyRange::lead_in(Direction direction) const {
  if (direction == Direction::ascending) return {"", begin};
  return end ? KeyRange{*end, {}} : none();
}

}  // namespace sectional
