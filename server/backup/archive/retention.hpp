#pragma once

#include "server/backup/archive/inventory.hpp"

namespace sectional::backups {

/// Removes the files that no restore of a moment since `cutoff` needs. A database that has not been deleted keeps its
/// latest moment, however old. It blocks.
void remove_old_files(const Archive& archive, const Inventory& inventory, WallTime cutoff, WallTime now);

/// Whether a heartbeat need no longer tell of a chain, because another record goes further or the chain is gone.
bool is_obsolete(const Progress& progress, const Inventory& inventory, WallTime cutoff);

}  // namespace sectional::backups
