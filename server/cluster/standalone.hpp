#pragma once

#include <string>

#include "cluster/directory/records.hpp"

namespace sectional::cluster {

NodeId node_id_of(const std::string& folder_uuid);

/// Whether the folder has joined a cluster, or has begun to found one.
inline bool belongs_to_cluster(const CatalogStore::Mirror& keys) {
  return keys.contains(key::kCluster);
}

/// The entry of a standalone node's database that has these shards, numbered from 1.
DatabaseEntry standalone_entry(DatabaseRecord record, NodeId self);

/// Ends whatever a standalone node's last process was in the middle of, and returns the keys for the next one, which
/// the caller stores. Each database starts a new run, since the folder may be an old copy, and has a window of ticks
/// above its sequences, in case it founds a cluster. It blocks.
CatalogStore::Mirror resume_standalone(const CatalogStore& store);

}  // namespace sectional::cluster
