#pragma once

#include <string>

#include "base/error.hpp"
#include "base/json/json_view.hpp"
#include "base/text.hpp"

namespace sectional::aggregate {

/// Throws `invalid_aggregate` unless `holds`. `rule` says what `given` should have been.
inline void require(bool holds, const std::string& rule, JsonView given) {
  if (!holds) throw Error::invalid("invalid_aggregate", rule + ", not: " + (given ? excerpt(given.text()) : "nothing"));
}

}  // namespace sectional::aggregate
