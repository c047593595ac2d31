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
  /// False if a shard may have another version of ICU, so that no term of a query may be a collation key. The answer
  /// never changes.
  virtual bool takes_collation_keys() { return true; }
};

}  // namespace sectional::search
