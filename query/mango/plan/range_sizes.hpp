#pragma once

#include "query/mango/plan/planner.hpp"

namespace sectional::mango {

/// Moves a candidate to the front if it has far fewer rows to read than the one that is there. Ranges are counted only
/// where that could change the choice. The candidates are in the order of their merit.
void prefer_fewest_rows(std::vector<Candidate>& candidates, const FindRequest& request, RowSource& source,
                        Budget& budget);

}  // namespace sectional::mango
