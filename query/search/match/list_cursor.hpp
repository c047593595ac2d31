#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "query/index/index_reader.hpp"

namespace sectional::search {

/// A seek costs about as much as this many steps of a cursor.
inline constexpr int kStepsPerSeek = 8;

/// Moves forward through one list: the rows whose keys are one prefix and a document id.
class ListCursor {
 public:
  ListCursor(IndexReader& reader, std::string prefix) : reader_(reader), prefix_(std::move(prefix)) {}

  /// Moves to the first row whose id is not below `target`, unless it is there already. False at the end.
  bool seek(std::string_view target);

  /// The current row's document id and value. Both are valid until the cursor moves.
  std::string_view id() const { return id_; }
  std::string_view value() const { return cursor_->value(); }

 private:
  void step();

  IndexReader& reader_;
  std::string prefix_;
  std::unique_ptr<IndexCursor> cursor_;
  std::string_view id_;
  bool ended_ = false;
};

}  // namespace sectional::search
