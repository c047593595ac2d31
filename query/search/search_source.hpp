#pragma once

#include <memory>

#include "query/index/definition.hpp"

namespace sectional::search {

class Searcher;
class SearchShard;

/// A database or one partition of it, as a search sees it.
class SearchSource {
 public:
  virtual ~SearchSource() = default;

  /// Opens `index`, which must be a `FieldIndex`. Waits until the index is as fresh as the request demands.
  virtual std::unique_ptr<Searcher> open(std::shared_ptr<const IndexDefinition> index) = 0;
};

}  // namespace sectional::search
