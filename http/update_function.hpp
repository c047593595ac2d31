#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "http/request.hpp"

// What an update function is given, and what becomes of its answer.

namespace sectional {

/// Its `req`. The caller's password, token and session are left out, since the function's author may have fewer
/// rights than the caller. Throws `bad_request` for text that is not UTF-8.
std::string update_request_json(const Request& request, const std::optional<std::string>& id, std::string_view body,
                                Budget& budget);

/// The response that a function returned: a string, or an object with `code`, `headers`, and `body`, `json` or
/// `base64`. A browser runs none of it as a page of this origin. Throws `render_error`.
Response update_response(JsonView returned, int default_status);

Error render_error(const std::string& reason);

}  // namespace sectional
