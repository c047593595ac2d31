#pragma once

#include "http/request/request.hpp"

namespace sectional {

/// Has the response gzipped if its client accepts that, it is large or streamed JSON of a database, and its size could
/// betray no secret.
void choose_encoding(const Request& request, Response& response);

}  // namespace sectional
