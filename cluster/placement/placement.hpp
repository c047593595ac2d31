#pragma once

#include <string>
#include <vector>

#include "cluster/membership.hpp"

namespace sectional::cluster {

/// A node that may hold replicas.
struct Site {
  NodeId node{};
  /// A node with an empty zone counts as a zone of its own.
  std::string zone;
  /// False for a node that is down, full or leaving. It keeps its replicas, and leads only where no live replica can.
  bool is_live = true;

  bool operator==(const Site&) const = default;
};

struct ShardPlacement {
  std::vector<NodeId> nodes;
  /// The primary's node, which is one of `nodes`.
  NodeId primary{};

  bool operator==(const ShardPlacement&) const = default;
};

/// Chooses where one database's shards should be, with as few moves from `current` as it can. A new shard has no nodes
/// in `current`.
///
/// A shard's replicas are on different nodes, and spread over the zones as evenly as the zones' sizes allow. Within
/// that rule, the counts of replicas on any two nodes differ by at most one, and so do the counts of primaries. Earlier
/// sites get what does not divide evenly. `sites` must not be empty.
std::vector<ShardPlacement> place(const std::vector<ShardPlacement>& current, std::size_t replication_factor,
                                  const std::vector<Site>& sites);

}  // namespace sectional::cluster
