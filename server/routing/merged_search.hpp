#pragma once

#include "model/routing.hpp"
#include "query/search/shard_search.hpp"

namespace sectional::cluster {

struct SearchPart {
  std::unique_ptr<search::SearchShard> search;
  /// The hashes that it has.
  std::vector<HashRange> ranges;
};

/// Several shards' searches as that of one. The budget must outlive it.
std::unique_ptr<search::SearchShard> merge_searches(std::vector<SearchPart> parts, bool partitioned, Budget& budget);

}  // namespace sectional::cluster
