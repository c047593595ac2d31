#pragma once

#include <string>
#include <string_view>

#include "query/mango/find_request.hpp"
#include "query/mango/index_list.hpp"

namespace sectional::mango {

/// The answer to `_explain`: the plan that `find` would run, and why each other index lost. It reads no data.
std::string explain(std::string_view database, const FindRequest& request, IndexList indexes, Budget& budget);

}  // namespace sectional::mango
