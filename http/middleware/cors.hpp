#pragma once

#include <optional>

#include "http/request/request.hpp"

// Cross-origin requests, as `chttpd/enable_cors` and `[cors]` allow them.

namespace sectional {

/// The response to an allowed preflight request. Nothing for any other request, which is then routed as usual.
std::optional<Response> answer_preflight(const Request& request);

/// Guards against cross-site request forgery. Throws `forbidden` for a request that may change something, if a page of
/// another origin made it and the browser may have added the visitor's login. Call it after `authenticate`.
void refuse_forged_request(const Request& request);

/// Whether a page made the request that may not read the answer, although the browser may have added the visitor's
/// login.
bool is_from_foreign_page(const Request& request);

/// Lets a page of the request's origin read the response, if that origin is allowed.
void add_cors_headers(const Request& request, Response& response);

}  // namespace sectional
