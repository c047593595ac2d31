#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/common/server_url.hpp"

namespace sectional {

/// The arguments of `sectional restore`.
struct RestoreOptions {
  ServerUrl url;
  std::string database;
  std::string folder;
  std::optional<std::uint64_t> shards;
};

/// Fills a new or empty database from a backup. It checks the backup and the database before it writes anything.
int restore(const RestoreOptions& options);

}  // namespace sectional
