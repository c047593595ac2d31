#pragma once

#include <memory>

#include "query/index/stored_index.hpp"
#include "query/row_stream.hpp"

namespace sectional {

/// Wraps `rows`, which are read from `index`, to prefetch their documents. It buffers a page of rows and fetches the
/// page's documents together. Prefetching stops once the caller passes a row without asking for its document.
std::unique_ptr<RowStream> read_documents_ahead(std::unique_ptr<RowStream> rows, StoredIndex& index,
                                                std::uint64_t documents_wanted);

}  // namespace sectional
