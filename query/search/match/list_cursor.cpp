#include "query/search/match/list_cursor.hpp"

namespace sectional::search {

bool ListCursor::seek(std::string_view target) {
  if (cursor_) {
    for (int steps = 0; !ended_ && id_ < target && steps < kStepsPerSeek; ++steps) step();
    if (ended_ || id_ >= target) return !ended_;
  } else {
    cursor_ = reader_.cursor();
  }
  cursor_->seek({prefix_ + std::string(target), key_after_prefix(prefix_)}, Direction::ascending);
  step();
  return !ended_;
}

void ListCursor::step() {
  ended_ = !cursor_->next();
  if (!ended_) id_ = cursor_->key().substr(prefix_.size());
}

}  // namespace sectional::search
