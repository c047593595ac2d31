#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/key_range.hpp"
#include "model/document.hpp"

namespace sectional {

/// The count of some rows and, where it was asked for and there are rows, their partial reduction.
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
  /// These two hold until the cursor moves.
  virtual std::string_view key() const = 0;
  virtual std::string_view value() const = 0;
};

/// One index on one shard, within one scope, at one moment. Keys are as the index's definition gave them.
/// Reads are charged to the budget that it was opened with, so any of them may throw a timeout or `WouldBlock`.
class IndexReader {
 public:
  virtual ~IndexReader() = default;

  /// It has no rows until its first `seek`.
  virtual std::unique_ptr<IndexCursor> cursor() = 0;
  virtual std::optional<std::string> get(std::string_view key) = 0;
  /// Within the definition's summarised keys, the cost grows with the logarithm of the rows.
  virtual Summary summarise(const KeyRange& range, bool with_reduction) = 0;
  /// A document of this shard at the same moment, deleted or not. It may be newer than its rows.
  virtual std::optional<Document> document(std::string_view id) = 0;
};

}  // namespace sectional
