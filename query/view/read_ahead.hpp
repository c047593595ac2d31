#pragma once

#include <memory>

#include "query/index/stored_index.hpp"
#include "query/row_stream.hpp"

namespace sectional {

/// Gives the same rows as `rows`, which are read from `index`. It copies them a page at a time, and fetches a page's
/// documents together, for as long as every row's document is asked for.
std::unique_ptr<RowStream> read_documents_ahead(std::unique_ptr<RowStream> rows, StoredIndex& index,
                                                std::uint64_t documents_wanted);

}  // namespace sectional
