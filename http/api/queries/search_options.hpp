#pragma once

#include "http/request/request.hpp"
#include "query/search/search_answer.hpp"

namespace sectional {

/// Reads the options of a search, within the limits of the request's scope. Throws a 400 that names the option.
search::SearchOptions parse_search_options(const Request& request, const Options& options, search::Dialect dialect,
                                           const search::Analyzers& analyzers, Budget& budget);

}  // namespace sectional
