#pragma once

#include <string>

#include "config/settings.hpp"

namespace sectional {

/// An id for a document that comes without one, made as `uuids/algorithm` says.
std::string new_id(const Settings& settings);

}  // namespace sectional
