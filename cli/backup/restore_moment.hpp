#pragma once

#include "cli/backup/replay.hpp"
#include "cli/common/commands.hpp"

namespace sectional {

/// Does what `restore` does for a continuous backup.
void restore_moment(const RestoreOptions& options);

/// Makes a partition of the options' database what the moment's partition was, by new revisions.
void restore_partition(const RestoreOptions& options, const backups::Archive& archive, const Moment& moment);

}  // namespace sectional
