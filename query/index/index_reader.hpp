#pragma once

#include <cstdint>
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
  /// A document of this shard from the same snapshot, deleted or not. It may be newer than its index rows.
  virtual std::optional<Document> document(std::string_view id) = 0;
};

}  // namespace sectional
