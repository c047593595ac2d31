#pragma once

#include "server/backup/archive/inventory.hpp"
#include "server/catalog/database.hpp"
#include "server/replica/replica_data.hpp"

// Sends one replica's log and snapshots to an archive. Every function blocks.

namespace sectional::backups {

/// A replica of this node that has something for the backup.
struct Source {
  std::shared_ptr<const Database> database;
  std::shared_ptr<const cluster::DatabaseEntry> entry;
  const cluster::ShardEntry* shard;
  std::shared_ptr<cluster::ReplicaData> data;
};

/// Whether the replica is at this point of the log, or has all the entries that follow it.
bool can_continue(const Source& source, const LogPoint& point);

/// A new chain for the replica. If its log reaches back to the shard's creation or resharding, this writes the chain's
/// first base and returns it too. Otherwise the chain needs a snapshot.
std::pair<Progress, std::optional<Base>> start_chain(const Archive& archive, const Source& source);

/// Sends the entries that the replica has applied beyond `progress`, and moves that on after each segment.
void send_log(const Archive& archive, const Source& source, Progress& progress, const std::stop_token& stop);

/// Sends a snapshot as a new base of the chain.
Base send_snapshot(const Archive& archive, const Source& source, const std::string& chain, const std::stop_token& stop);

}  // namespace sectional::backups
