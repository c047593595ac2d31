#pragma once

#include <set>

#include "cluster/directory/roster.hpp"

// Functions that decide how a database's entry in etcd should change. They do no I/O.

namespace sectional::cluster {

/// Returns empty shards for `ranges`, placed evenly and ready to serve. Their numbers come from `entry.last_shard`,
/// which it raises. The roster must have a member.
std::vector<ShardEntry> new_shards(DatabaseEntry& entry, const std::vector<HashRange>& ranges, const Roster& roster);

/// Has the planner leave the shards' targets as they are, however uneven, until the nodes change.
void keep_targets(DatabaseEntry& entry, const Roster& roster);

struct Planning {
  /// The roster must be at least as new as the entry.
  const Roster& roster;
  /// Nodes that have been down for so long that their replicas are to be built elsewhere.
  const std::set<NodeId>& overdue;
  /// How many replicas of a database may be catching up before another is added.
  std::size_t max_moves;
};

/// Moves the entry one step toward live primaries and even placement, and releases the locks of dead nodes. Returns
/// false if there is nothing to do now.
bool advance(DatabaseEntry& entry, const Planning& planning);

/// What a shard keeps when some nodes are given up.
enum class Remainder {
  /// A replica on another node is in sync.
  everything,
  /// Other nodes have only replicas that had fallen behind. The one that is furthest ahead will lead.
  older_state,
  nothing,
};
Remainder remainder_of(const ShardConfig& config, const std::set<NodeId>& lost);

/// Lets every shard go on without the `lost` nodes, which must be drained. A shard that has no other replica starts
/// empty on `heir`. Returns false if no shard depends on them.
bool give_up(DatabaseEntry& entry, const std::set<NodeId>& lost, NodeId heir);

/// Applies the configuration that a primary has proposed. Returns false if the shard has changed since.
bool accept(DatabaseEntry& entry, ShardNumber number, const ShardConfig& proposed);

}  // namespace sectional::cluster
