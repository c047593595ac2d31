#pragma once

#include <string>

#include "http/request/request.hpp"

// What becomes of an update function's answer.

namespace sectional {

/// The response that a function returned: a string, or an object with `code`, `headers`, and `body`, `json` or
/// `base64`. A browser runs none of it as a page of this origin. Throws `render_error`.
Response update_response(JsonView returned, int default_status);

Error render_error(const std::string& reason);

}  // namespace sectional
