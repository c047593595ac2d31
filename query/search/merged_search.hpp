#pragma once

#include "model/routing.hpp"
#include "query/search/shard_search.hpp"

namespace sectional::search {

struct SearchPart {
  std::unique_ptr<SearchShard> search;
  /// The hash ranges that this search covers, by which a request for a hit's content finds it.
  std::vector<HashRange> ranges;
};

/// Combines the searches of several shards into one. The budget must outlive the result.
std::unique_ptr<SearchShard> merge_searches(std::vector<SearchPart> parts, bool partitioned, Budget& budget);

}  // namespace sectional::search
