#pragma once

#include <string_view>

#include "base/budget.hpp"
#include "query/search/analysis/analyzer.hpp"
#include "query/search/parse/query.hpp"

namespace sectional::search {

/// Field names are limited in length because every leaf of a query holds a copy of one.
inline constexpr std::size_t kMaxFieldNameBytes = 4096;

/// Parses Lucene's query syntax. Throws a `bad_request` that names the cause and its place, also for a query that is
/// too long or nests too deeply.
Query parse_query(std::string_view text, std::string_view default_field, const Analyzers& analyzers, Budget& budget);

/// Parses a range such as `[0 TO 10}` or `{5 TO Infinity]`. Throws `bad_request`.
NumberRange parse_number_range(std::string_view text);

}  // namespace sectional::search
