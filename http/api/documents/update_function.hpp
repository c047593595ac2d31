#pragma once

#include <string>

#include "http/request/request.hpp"

// Turns the value that an update function returns into an HTTP response.

namespace sectional {

/// Builds the response from `returned`: a string, or an object with `code`, `headers`, and `body`, `json` or `base64`.
/// The response is sandboxed, so a browser never runs it as a page of this origin. Throws `render_error`.
Response update_response(JsonView returned, int default_status);

Error render_error(const std::string& reason);

}  // namespace sectional
