#pragma once

#include <filesystem>

// Two faults of the first release can be put back, to show that the simulation finds them.

namespace sectional::simulation {

enum class Flaw {
  none,
  /// A resharding starts without moving all nodes past the newest sequence.
  unsettled_resharding,
  /// Nothing shows that a folder is an old copy.
  believes_old_folders,
};

void put_back(Flaw flaw);

/// Call it with an old folder before a node starts on it.
void on_old_folder(const std::filesystem::path& folder);

}  // namespace sectional::simulation
