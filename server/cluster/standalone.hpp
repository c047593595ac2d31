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

/// A standalone node's stored keys, as they must be for a new process to use them. Whatever the last process was in the
/// middle of is ended. Each database starts a new run, since the folder may be an old copy. Each database's window of
/// ticks is above its sequences. It blocks, and stores nothing.
CatalogStore::Mirror resumed_keys(const CatalogStore& store);

}  // namespace sectional::cluster
