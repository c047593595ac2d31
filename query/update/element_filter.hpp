#pragma once

#include <functional>

#include "base/budget.hpp"
#include "base/json/json_view.hpp"

namespace sectional::update {

/// Whether `$pull` removes an element. Any thread may call it.
using ElementFilter = std::function<bool(JsonView element, Budget& budget)>;

/// Parses the operand of `$pull`: a value, or a condition with MongoDB's meaning. Unlike in a selector, `$gt` and the
/// like then hold only for values of their operand's type, so that pulling numbers never removes a string. The filter
/// points into `operand`. Throws `bad_request`.
ElementFilter parse_element_filter(JsonView operand);

}  // namespace sectional::update
