#pragma once

#include "http/request/options.hpp"
#include "query/view/view_query.hpp"

namespace sectional {

/// Throws `query_parse_error` or `bad_request`.
ViewQuery parse_view_query(const Options& options);

/// Whether `update` and `stale` ask to wait for the index. Indexes update in the background, so `lazy` acts as `false`.
bool parse_freshness(const Options& options);

}  // namespace sectional
