#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sectional {

enum class Direction { ascending, descending };

/// The byte strings from `begin` up to but not including `end`. Without an `end` it has no upper bound.
struct KeyRange {
  std::string begin;
  std::optional<std::string> end;

  static KeyRange all() { return {}; }
  static KeyRange none() { return {"", ""}; }
  static KeyRange only(std::string_view key);
  static KeyRange with_prefix(std::string_view prefix);

  bool empty() const { return end && begin >= *end; }
  bool contains(std::string_view key) const { return key >= begin && (!end || key < *end); }
  KeyRange intersect(const KeyRange& other) const;
  /// What a scan in `direction` has still to read once it has read `key`.
  KeyRange past(std::string_view key, Direction direction) const;
  /// Every key that a scan in `direction` would meet before this range.
  KeyRange lead_in(Direction direction) const;

  bool operator==(const KeyRange&) const = default;
};

/// The least key above `key`.
std::string key_after(std::string_view key);
/// The least key above all that start with `prefix`, if there is one.
std::optional<std::string> key_after_prefix(std::string_view prefix);

}  // namespace sectional
