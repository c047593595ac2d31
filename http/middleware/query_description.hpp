#pragma once

#include <string>

#include "http/request/request.hpp"

// What the log of slow queries and `_active_queries` say of a query. Neither shows the values that it looks for.

namespace sectional {

/// The request's path, without the query string, which may hold users' data.
std::string path_to_log(const Request& request);

/// What is asked, and by whom, as the members of a JSON object.
std::string describe_query(const Request& request);

/// What the query has read and how long it has waited, likewise.
std::string query_details(const Request& request);

}  // namespace sectional
