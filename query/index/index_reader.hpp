#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/key_range.hpp"
#include "model/document.hpp"

namespace sectional {

/// The count of some rows and their partial reduction, which is empty if it was not asked for or there are no rows.
struct Summary {
  std::uint64_t count = 0;
  std::string reduction;
};

/// Neighbouring rows whose summary is stored. Its views are valid during the visit.
struct SummarisedRun {
  std::string_view begin;
  std::optional<std::string_view> end;
  std::uint64_t count = 0;
  std::string_view reduction;
  /// Whether it is made of rows, and not of shorter runs.
  bool is_chunk = false;

  KeyRange keys() const { return {std::string(begin), end ? std::optional<std::string>(*end) : std::nullopt}; }
  bool lies_within(const KeyRange& range) const {
    return begin >= range.begin && (!range.end || (end && *end <= *range.end));
  }
};

/// Returns whether the run's shorter runs are to be visited too.
using SummaryVisitor = std::function<bool(const SummarisedRun&)>;

/// Walks ranges of an index. It must not outlive its `IndexReader`.
class IndexCursor {
 public:
  virtual ~IndexCursor() = default;

  /// Starts over, before the first row of `range`. Cheaper than a new cursor.
  virtual void seek(const KeyRange& range, Direction direction) = 0;
  /// Moves to the next row; false at the end.
  virtual bool next() = 0;
  /// The current row's key and value. Both are valid until the cursor moves.
  virtual std::string_view key() const = 0;
  virtual std::string_view value() const = 0;
};

/// Reads a snapshot of one index on one shard, within one scope. Keys are as the index's definition gave them.
/// Reads are charged to the budget that it was opened with, so any of them may throw a timeout or `WouldBlock`.
class IndexReader {
 public:
  virtual ~IndexReader() = default;

  /// A new cursor, which yields no rows until its first `seek`.
  virtual std::unique_ptr<IndexCursor> cursor() = 0;
  virtual std::optional<std::string> get(std::string_view key) = 0;
  /// Counts, and optionally reduces, a range. Within the definition's summarised keys, this takes logarithmic time.
  virtual Summary summarise(const KeyRange& range, bool with_reduction) = 0;
  /// Visits, in key order and from the longest down, the runs that overlap a range of the summarised keys. Returns
  /// false, and visits nothing, if the stored summaries do not describe the rows that this reader gives.
  virtual bool visit_summaries(const KeyRange& /*range*/, const SummaryVisitor& /*visitor*/) { return false; }
  /// A document of this shard from the same snapshot, deleted or not. It may be newer than its index rows.
  virtual std::optional<Document> document(std::string_view id) = 0;
};

}  // namespace sectional
