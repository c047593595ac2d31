#pragma once

#include <cstdint>
#include <span>

#include "cli/migrate/moves.hpp"

namespace sectional {

/// Prints a line for each thing in these databases, and on their server, that would not work here or would not be
/// copied. Returns how many it printed.
std::uint64_t list_obstacles(const MigrateOptions& options, std::span<const Move> moves);

}  // namespace sectional
