#pragma once

#include <string>

#include "query/mango/plan/planner.hpp"

namespace sectional::mango {

/// A body for `POST /_index` that makes an index with which the request would read less than `plan` does. Empty if none
/// is known.
std::string suggest_index(const FindRequest& request, const Plan& plan, Budget& budget);

}  // namespace sectional::mango
