#pragma once

#include <memory>

#include "query/design/design_set.hpp"
#include "query/mango/parse/find_request.hpp"
#include "query/result_writer.hpp"
#include "query/row_stream.hpp"
#include "query/search/search_source.hpp"

namespace sectional::mango {

/// Plans a `_find` and opens its indexes. `rows` and `searches` must cover the request's scope. They and the budget
/// must outlive the result. A run has no side effects, so it may be abandoned and started again.
std::unique_ptr<ResultWriter> find(FindRequest request, std::shared_ptr<const DesignSet> designs, RowSource& rows,
                                   search::SearchSource& searches, Budget& budget);

}  // namespace sectional::mango
