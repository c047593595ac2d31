#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/key_range.hpp"
#include "model/collation.hpp"
#include "query/row_stream.hpp"

namespace sectional {

/// How many leading elements of an array key make a group. At 0 all rows are one group.
using GroupLevel = std::uint64_t;
inline constexpr GroupLevel kGroupByWholeKey = std::numeric_limits<GroupLevel>::max();

/// The options of a query on a view or on `_all_docs`. Keys are JSON.
struct ViewQuery {
  std::optional<std::string> start_key;
  std::optional<std::string> end_key;
  std::optional<std::string> start_id;
  std::optional<std::string> end_id;
  /// The keys to look up, as a JSON array.
  std::optional<std::string> keys;
  Direction direction = Direction::ascending;
  bool inclusive_end = true;

  std::uint64_t skip = 0;
  std::optional<std::uint64_t> limit;
  /// Whether `limit` is the server's cap and not the client's choice, so that a longer answer is refused.
  bool limit_is_cap = false;

  std::optional<bool> reduce;
  GroupLevel group_level = 0;
  bool include_docs = false;
  bool attachments = false;
  bool conflicts = false;
  bool update_seq = false;
  /// Whether `update_seq` is masked to hide its number, as it is for callers who are only members of a partition.
  bool masks_sequence = false;
  /// Whether to wait for the index to catch up.
  bool fresh = true;

  /// Returns whether the answer is reduced. `view_reduces` is whether the view has a reduce function.
  /// Throws `query_parse_error` for options that don't go together.
  bool check_and_choose_reduce(bool view_reduces) const;

  /// The elements of `keys` in the order of the answer.
  std::vector<JsonView> listed_keys() const;
  /// The ranges of `ViewRow` keys to read. Throws `query_parse_error` if the start lies beyond the end.
  std::vector<KeyRange> view_ranges(Collation collation) const;
  /// The range of document ids to read. A key that is not a string lies before every id.
  KeyRange id_range() const;
  /// All that `view_ranges` depends on besides the direction, and a query that has only that.
  ScanOrigin origin() const;
  static ViewQuery of(const ScanOrigin& origin, Direction direction);
};

}  // namespace sectional
