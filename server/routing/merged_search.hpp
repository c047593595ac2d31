#pragma once

#include "model/routing.hpp"
#include "query/search/shard_search.hpp"

namespace sectional::cluster {

struct SearchPart {
  std::unique_ptr<search::SearchShard> search;
  /// The hash ranges that this search covers.
  std::vector<HashRange> ranges;
};

/// Combines the searches of several shards into one. The budget must outlive the result.
std::unique_ptr<search::SearchShard> merge_searches(std::vector<SearchPart> parts, bool partitioned, Budget& budget);

}  // namespace sectional::cluster
