#pragma once

#include <optional>

#include "http/request/request.hpp"

// Cross-origin requests, as `chttpd/enable_cors` and `[cors]` allow them.

namespace sectional {

/// The answer to a preflight request that is allowed. Any other request is routed as usual.
std::optional<Response> answer_preflight(const Request& request);

/// Throws `forbidden` for a request that may change something, if a page of another origin made it and the browser
/// may have added the visitor's login by itself. Call it once the request is authenticated.
void refuse_forged_request(const Request& request);

/// Lets a page of the request's origin read the response, if that origin is allowed.
void add_cors_headers(const Request& request, Response& response);

}  // namespace sectional
