#pragma once

#include <memory>

#include "query/aggregate/request.hpp"
#include "query/design/design_set.hpp"
#include "query/result_writer.hpp"
#include "query/row_stream.hpp"
#include "query/search/search_source.hpp"

namespace sectional::aggregate {

/// Plans an `_aggregate` as a `_find`, and reads all its matches. The sources must cover the request's scope. They and
/// the budget must outlive the result.
std::unique_ptr<ResultWriter> run(Request request, const DesignSet& designs, RowSource& rows,
                                  search::SearchSource& searches, Budget& budget);

/// Aggregates the rows of a scan whose `screen` is an aggregation, on the node that has them. Each row of the result
/// has one encoded group as its `Screening`.
std::unique_ptr<RowStream> partial_groups(std::unique_ptr<RowStream> rows, const Scan& scan, Budget& budget);

}  // namespace sectional::aggregate
