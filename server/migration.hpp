#pragma once

#include <filesystem>

#include "base/time_source.hpp"
#include "storage/catalog/catalog_store.hpp"

namespace sectional {

/// Brings the data folder of an earlier release to this build's format. Nothing may have opened a shard yet.
/// The folder's format is raised last, and each step can be repeated, so a migration that is cut short starts again.
/// It blocks.
void migrate(const std::filesystem::path& folder, CatalogStore& catalog, WallTime now);

}  // namespace sectional
