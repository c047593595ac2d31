#pragma once

#include <memory>

#include "base/budget.hpp"
#include "query/mango/run/match_stream.hpp"
#include "query/row_stream.hpp"

namespace sectional::mango {

/// Filters and projects the rows of a scan that has a `screen`, on the node that has them. Every row of the result has
/// a `Screening`. The budget must outlive the result.
std::unique_ptr<RowStream> screen_rows(std::unique_ptr<RowStream> rows, const Scan& scan, Budget& budget);

/// The matches among the rows of a scan that another node has planned. The request, the scan's index and the budget
/// must outlive the result.
std::unique_ptr<MatchStream> matches_among(const FindRequest& request, std::unique_ptr<RowStream> rows,
                                           const Scan& scan, Budget& budget);

}  // namespace sectional::mango
