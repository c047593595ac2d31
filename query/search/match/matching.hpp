#pragma once

#include "query/search/match/scoring.hpp"
#include "query/search/parse/query.hpp"

namespace sectional::search {

/// Which documents match, and how they score.
struct Matching {
  Query query;
  Statistics statistics;
  /// The memory that the query's wildcards, fuzzy terms and ranges share. With more matches than fit, they read their
  /// postings more than once.
  std::size_t expansion_bytes = 64 << 20;
};

}  // namespace sectional::search
