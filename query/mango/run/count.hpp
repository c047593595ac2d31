#pragma once

#include "query/mango/run/match_stream.hpp"

namespace sectional::mango {

struct MatchCount {
  std::uint64_t matches = 0;
  std::uint64_t keys_examined = 0;
  std::uint64_t documents_examined = 0;
};

/// Counts all the documents that paging through the request would give. It reads no document that it need not, and no
/// row if the plan `is_exact`.
MatchCount count_matches(const FindRequest& request, const Plan& plan, RowSource& rows, search::SearchSource& searches,
                         Budget& budget);

}  // namespace sectional::mango
