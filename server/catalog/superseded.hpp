#pragma once

#include <span>

#include "cluster/directory/etcd.hpp"
#include "cluster/directory/records.hpp"

// The backup describes a database once a round, and its limits, security object and policies may change several times
// in between. So each such change leaves what it has replaced in the directory, until the backup has that too.

namespace sectional {

namespace cluster {
class Directory;
}

struct Superseded {
  /// The uuid of its database.
  std::string database;
  cluster::SupersededRecord record;
  /// Removes it from the directory.
  cluster::Put removal;
};

/// The put that adds a database's newest record. It must be committed together with a change of the database's entry.
/// There is none while the directory has as many records as it may keep.
std::optional<cluster::Put> put_superseded(const cluster::Directory& directory, const std::string& database,
                                           const cluster::SupersededRecord& record);

/// The records of the database with this uuid, oldest first. Without one, those of every database.
std::vector<Superseded> list_superseded(const cluster::Directory& directory, const std::string& database = "");

std::size_t count_superseded(const cluster::Directory& directory, const std::string& database);

std::vector<cluster::Put> removals_of(std::span<const Superseded> records);
/// Blocks. Records that cannot be removed now stay listed.
void remove_superseded(cluster::Directory& directory, std::span<const cluster::Put> removals);

}  // namespace sectional
