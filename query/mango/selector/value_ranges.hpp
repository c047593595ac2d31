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

/// Appends a value's index key. That is its collation key, unless `by_bytes` is set, as it is for `_id`: then the key
/// orders strings by their bytes, above all other values.
void put_value_key(std::string& out, JsonView value, bool by_bytes);

/// The values whose keys, followed by anything below FF, lie from `begin` up to but not including `end`.
struct ValueRange {
  std::string begin = "\x02";
  std::string end = "\xff";
  /// The selector's values that the bounds came from. Each is missing if its bound came from no value.
  JsonView low;
  JsonView high;

  static ValueRange only(JsonView value, bool by_bytes);
  static ValueRange of_type(JsonType type);

  /// Whether the range holds exactly one value, whose key is then `begin`.
  bool is_point() const { return end.size() == begin.size() + 1 && end.starts_with(begin) && end.back() == '\xff'; }
  /// The document ids in a range that was made `by_bytes`.
  KeyRange ids() const;
};

/// Ranges that are sorted and disjoint.
using ValueRanges = std::vector<ValueRange>;
/// The values that a field may have. Unset means that any value is allowed.
using AllowedValues = std::optional<ValueRanges>;

/// Ranges that cover `list.values`: one for each value if there are at most `limit`, and otherwise up to `limit` runs.
ValueRanges listed_values(const Condition& list, std::size_t limit, Budget& budget);

/// The values that `field` may have, if it exists, in a matching document.
AllowedValues allowed_values(const Condition& condition, FieldId field, Budget& budget);
AllowedValues allowed_values(ConjunctionView conjuncts, FieldId field, Budget& budget);
AllowedValues intersect(AllowedValues a, AllowedValues b, Budget& budget);

/// For each of some paths within an array's element, the values that it may have.
using ElementValues = std::vector<AllowedValues>;

/// What some one element of `array` has at `paths`, in every matching document. Nothing unless the conditions demand an
/// element that has all the paths. An empty path stands for the element, and a value that is no array is an element.
std::optional<ElementValues> element_values(ConjunctionView conjuncts, FieldId array, std::span<const FieldPath> paths,
                                            Budget& budget);

/// Whether every matching document has `field`.
bool requires_field(const Condition& condition, FieldId field, Budget& budget);

/// Whether the condition asks for a value out of an empty list, which no document has.
bool matches_nothing(const Condition& condition);

}  // namespace sectional::mango
