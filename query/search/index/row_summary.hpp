#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "query/index/reducer.hpp"

namespace sectional::search {

/// What a posting's score grows and falls with.
struct Impact {
  std::uint64_t frequency = 0;
  std::uint64_t field_length = 0;
};

/// The reduction of some rows of a search index. Stored as `documents` and `length` as varints, `boost` as a sized
/// number, and then two varints for each impact.
struct RowSummary {
  /// Of the rows of fields: how many documents have at least one term there, and how many terms they have.
  std::uint64_t documents = 0;
  std::uint64_t length = 0;
  /// Of the postings: the greatest boost, and the impacts that no other equals or beats in both respects, shortest
  /// field first. So whatever a query's statistics are, no posting scores above the best of these.
  double boost = 0;
  std::vector<Impact> impacts;

  /// Adds an encoded summary. An empty one stands for no rows.
  void add(std::string_view reduction);
  void add(Impact impact);
  std::string encode() const;
};

const Reducer& row_summary_reducer();

}  // namespace sectional::search
