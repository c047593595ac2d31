#pragma once

#include <functional>

#include "cli/backup/manifest.hpp"

namespace sectional {

/// Whether this is the folder of one database that `sectional backup` has saved, and not a continuous backup.
bool is_saved_database(const std::string& location);

/// Calls `use` with all of such a backup's frames in order, several whole frames at a time, under a progress bar.
/// Throws for a file that is missing or damaged, which may be after `use` has had its frames.
void read_frames(const std::filesystem::path& folder, const Manifest& manifest, const std::string& label,
                 const std::function<void(std::string_view)>& use);

}  // namespace sectional
