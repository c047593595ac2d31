#pragma once

#include <map>
#include <string>

#include "storage/engine/engine.hpp"

namespace sectional {

/// How many keys the store has of each kind that the format knows, and under `unknown` how many others.
std::map<std::string, std::uint64_t> count_record_kinds(Engine& engine);

}  // namespace sectional
