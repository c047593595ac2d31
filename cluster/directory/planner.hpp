#pragma once

#include <set>

#include "cluster/directory/roster.hpp"

// How a database's entry is to change, without I/O.

namespace sectional::cluster {

/// Empty shards, placed evenly and ready to serve. It numbers them in `entry`. The roster must have a member.
std::vector<ShardEntry> new_shards(DatabaseEntry& entry, const std::vector<HashRange>& ranges, const Roster& roster);

struct Planning {
  /// At least as new as the entry.
  const Roster& roster;
  /// Nodes that have been down for so long that their copies are to be built elsewhere.
  const std::set<NodeId>& overdue;
  /// How many copies of a database may be catching up before another is added.
  std::size_t max_moves;
};

/// Takes the entry one step toward live primaries and even placement, and frees what dead nodes have locked.
/// False if there is nothing to do now.
bool advance(DatabaseEntry& entry, const Planning& planning);

/// Takes a primary's proposal, unless the shard has changed since.
bool accept(DatabaseEntry& entry, ShardNumber number, const ShardConfig& proposed);

}  // namespace sectional::cluster
