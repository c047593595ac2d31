#pragma once

#include "cli/common/commands.hpp"
#include "server/backup/archive/inventory.hpp"

namespace sectional {

/// A continuous backup, as the commands read it.
struct OpenedBackup {
  /// Throws if there is none, or the key is wrong.
  explicit OpenedBackup(const FromOptions& options);

  const backups::Archive archive;
  const backups::Inventory inventory = backups::InventoryReader(archive).read();
};

/// `2026-03-01T10:00:00.000Z to 2026-03-02T10:00:00.000Z`, for each window.
std::string windows_text(const std::vector<backups::Window>& windows);

}  // namespace sectional
