#pragma once

#include "base/error.hpp"
#include "base/text.hpp"

namespace sectional {

inline Error no_such_database() {
  return Error::not_found("Database does not exist.");
}

inline Error no_such_node(std::string_view name) {
  return Error::not_found("no such node: " + excerpt(name));
}

}  // namespace sectional
