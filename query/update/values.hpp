#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json/json_view.hpp"

// Values as a patch's operators see them. These have MongoDB's meanings, so the order is not that of views.

namespace sectional::update {

/// Compares in the order null, numbers, strings by their bytes, objects, arrays, false, true. A missing value counts as
/// null. Returns negative, zero or positive.
int compare(JsonView a, JsonView b);
/// Whether both values fall into the same one of those groups.
bool are_comparable(JsonView a, JsonView b);

/// The sum of two numbers, which is exact if both are written as integers. Nothing if such a sum or one of its terms
/// needs more than 64 bits, or if any other sum is not finite.
std::optional<std::string> add(JsonView a, JsonView b);

/// The array index that a step of a path spells, if it spells one.
std::optional<std::size_t> index_in(std::string_view step);

/// A value's type as an error names it, such as "a string".
std::string type_of(JsonView value);

}  // namespace sectional::update
