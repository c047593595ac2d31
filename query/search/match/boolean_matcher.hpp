#pragma once

#include <memory>
#include <vector>

#include "query/search/match/matcher.hpp"

namespace sectional::search {

using Matchers = std::vector<std::unique_ptr<Matcher>>;

/// Matches the documents that match every `must` and no `must_not`, and if there is no `must`, some `should`.
std::unique_ptr<Matcher> boolean_matcher(Matchers must, Matchers should, Matchers must_not, Budget& budget);

}  // namespace sectional::search
