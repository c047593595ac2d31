#pragma once

#include "server/backup/archive/inventory.hpp"
#include "server/backup/continuous/shard_sender.hpp"
#include "server/catalog/superseded.hpp"

namespace sectional {
class Config;
}

namespace sectional::backups {

/// Writes the descriptions of databases, and the settings, whenever they differ from the archive's newest. One thread
/// uses it, and every method blocks.
class Describer {
 public:
  /// `inventory` gives the archive's inventory as of now. It is asked only about what the describer meets for the first
  /// time.
  Describer(const Archive& archive, std::function<const Inventory&()> inventory)
      : archive_(archive), inventory_(std::move(inventory)) {}

  /// Writes a description for each change since the newest one, and returns the time of the last.
  WallTime describe(const Database& database, const cluster::DatabaseEntry& entry);
  /// Removes the directory's records of the changes that have been described.
  void remove_archived(cluster::Directory& directory);
  /// Another node may describe the other databases from now on.
  void keep_only(const std::map<std::string, WallTime>& databases);

  /// `is_due` says whether it falls to this node to save them.
  void save_settings(const Config& config, bool is_due, WallTime now);

 private:
  struct Known {
    /// The entry's `changed` when the description was last compared.
    std::optional<WallTime> compared;
    WallTime written;
    std::optional<Description> description;
  };

  const Archive& archive_;
  const std::function<const Inventory&()> inventory_;
  /// By the databases' uuids.
  std::map<std::string, Known> known_;
  /// The removals of the records that have been described, by the databases' uuids.
  std::map<std::string, std::vector<cluster::Put>> archived_;
  std::optional<SavedSettings> settings_;
};

}  // namespace sectional::backups
