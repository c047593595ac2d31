#pragma once

#include <string>

#include "base/json/json_view.hpp"
#include "http/message/target.hpp"

namespace sectional {

/// A query's options as one JSON object of bounded size, fit for a log. Field names, operators and options such as
/// `limit` stay, while keys, a selector's values and search text become `"?"`. `body` may be missing.
std::string query_shape(const Target& target, JsonView body);

}  // namespace sectional
