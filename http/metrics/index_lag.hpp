#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/budget.hpp"

namespace sectional {

class Node;

namespace metrics {

/// How far one index is behind, over all its shards.
struct IndexLag {
  std::string database;
  std::string design_document;
  std::string index;
  /// About how many documents it has yet to read.
  std::uint64_t documents = 0;
  /// For how long the indexer has been catching up, on the shard where that is longest.
  std::int64_t seconds = 0;
};

/// The lag of each index, furthest behind first. Equal definitions in a database count as one index. It blocks.
std::vector<IndexLag> read_index_lags(Node& node, Budget& budget);

}  // namespace metrics
}  // namespace sectional
