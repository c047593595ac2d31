#pragma once

#include <optional>
#include <string>

#include "cli/common/server_url.hpp"

namespace sectional {

/// The arguments of `sectional backup`.
struct BackupOptions {
  ServerUrl url;
  std::string database;
  std::string folder;
  std::optional<std::string> range;
};

/// Saves a database that is in use, a shard at a time. If it fails, the folder is left as it was.
int back_up(const BackupOptions& options);

}  // namespace sectional
