#pragma once

#include <memory>
#include <vector>

#include "query/search/match/matcher.hpp"

namespace sectional::search {

using Matchers = std::vector<std::unique_ptr<Matcher>>;

/// Matches as `BooleanQuery` says.
std::unique_ptr<Matcher> boolean_matcher(Matchers must, Matchers should, Matchers must_not, Budget& budget);

}  // namespace sectional::search
