#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/ids.hpp"

namespace sectional {

/// What a query has done so far, for the log of slow queries and for the counts of indexes' uses.
struct QueryReport {
  /// The indexes that it has read, each once.
  std::vector<IndexId> indexes;
  std::uint64_t rows_examined = 0;
  std::uint64_t rows_returned = 0;
  /// A body for `POST /_index` that would make the query cheaper, or empty.
  std::string suggested_index;
};

}  // namespace sectional
