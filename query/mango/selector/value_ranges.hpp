#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/key_range.hpp"
#include "query/mango/selector/condition.hpp"

// What a selector implies about one field. Every answer errs towards more documents, never fewer.

namespace sectional::mango {

/// Each range costs a seek on every shard. Past this many, ranges get wider, and the keys in them are filtered.
inline constexpr std::size_t kMaxRanges = 4096;

/// Appends the key under which indexes file a value: its collation key, or with `by_bytes`, as for `_id`, one that
/// orders strings by their bytes, above all other values.
void put_value_key(std::string& out, JsonView value, bool by_bytes);

/// The values whose keys, followed by anything below FF, lie from `begin` up to but not including `end`.
struct ValueRange {
  std::string begin = "\x02";
  std::string end = "\xff";
  /// The values that gave the bounds, where any did.
  JsonView low;
  JsonView high;

  static ValueRange only(JsonView value, bool by_bytes);
  static ValueRange of_type(JsonType type);

  /// Whether it holds one value, whose key is then `begin`.
  bool is_point() const { return end.size() == begin.size() + 1 && end.starts_with(begin) && end.back() == '\xff'; }
  /// The document ids in a range that was made `by_bytes`.
  KeyRange ids() const;
};

/// In order and disjoint.
using ValueRanges = std::vector<ValueRange>;
/// Nothing stands for any value.
using AllowedValues = std::optional<ValueRanges>;

/// The values of a list, each alone if there are at most `limit`, and otherwise in that many runs.
ValueRanges listed_values(const Condition& list, std::size_t limit, Budget& budget);

/// The values that `field` may have, if it exists, in a matching document.
AllowedValues allowed_values(const Condition& condition, FieldId field, Budget& budget);
AllowedValues allowed_values(ConjunctionView conjuncts, FieldId field, Budget& budget);
AllowedValues intersect(AllowedValues a, AllowedValues b, Budget& budget);

/// Whether every matching document has `field`.
bool requires_field(const Condition& condition, FieldId field, Budget& budget);

/// Whether the condition asks for a value out of an empty list, which no document has.
bool matches_nothing(const Condition& condition);

}  // namespace sectional::mango
