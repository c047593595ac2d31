#pragma once

#include <algorithm>

#include "query/mango/run/match_stream.hpp"

namespace sectional::mango {

/// Reads all the matches of a plan that `sorts`, in the order of its index, with the values of the sort's fields. Like
/// an index with that order, it leaves out the documents that lack one.
class UnsortedMatches {
 public:
  UnsortedMatches(const FindRequest& request, const Plan& plan, RowSource& source, Budget& budget)
      : request_(request.for_fields(request.sort_fields)) {
    request_.sort = {};
    request_.other_screen = "";
    for (const auto& path : request.sort_fields) fields_.push_back(*request_.projection->fields().find(path));
    matches_ = scan_matches(request_, plan, source, budget);
  }

  bool next() {
    while (matches_->next()) {
      values_ = matches_->values();
      if (std::ranges::all_of(fields_, [this](FieldId field) { return static_cast<bool>(values_[field]); }))
        return true;
    }
    return false;
  }

  /// The current match's value of the sort's field at that place.
  JsonView value(std::size_t place) const { return values_[fields_[place]]; }
  const MatchStream& matches() const { return *matches_; }

 private:
  FindRequest request_;
  std::vector<FieldId> fields_;
  std::unique_ptr<MatchStream> matches_;
  std::span<const JsonView> values_;
};

}  // namespace sectional::mango
