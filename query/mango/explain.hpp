#pragma once

#include <span>
#include <string>
#include <string_view>

#include "query/design/named_index.hpp"
#include "query/mango/find_request.hpp"

namespace sectional::mango {

/// The answer to `_explain`: the plan that `find` would run, and why each other index lost. It reads no data.
std::string explain(std::string_view database, const FindRequest& request, std::span<const NamedIndex> indexes,
                    Budget& budget);

}  // namespace sectional::mango
