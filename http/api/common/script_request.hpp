#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "http/request/request.hpp"

// The `req` argument of design functions, as JSON. The caller's password, token and session are left out, since the
// function's author may have fewer rights than the caller. Both throw `bad_request` for text that is not UTF-8.

namespace sectional {

std::string update_request_json(const Request& request, const std::optional<std::string>& id, std::string_view body,
                                Budget& budget);

/// The `req` of a filter. Its `body` is the parsed body of a `POST`; in a partition, `info` counts only that partition.
std::string filter_request_json(const Request& request, JsonView body, Budget& budget);

}  // namespace sectional
