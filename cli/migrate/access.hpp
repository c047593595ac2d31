#pragma once

#include <span>

#include "cli/migrate/moves.hpp"

// The same `_security` does not mean the same on every server. These give nobody access that they did not have, and
// print a message for those who lose theirs.

namespace sectional {

void copy_security(Remote& source, Remote& target);

/// Creates the folded database, and opens each partition to the user of its name if every such user had that access.
/// A database that had documents before the first fold keeps its `_security`. Call it before the moves are copied.
void open_partitions_to_owners(const MigrateOptions& options, std::span<const Move> moves);

}  // namespace sectional
