#pragma once

#include <string>
#include <vector>

#include "cluster/membership.hpp"

namespace sectional::cluster {

/// A node that may hold copies.
struct Site {
  NodeId node{};
  /// A node that names none is a zone of its own.
  std::string zone;
  /// A node that is down or full keeps its copies, and leads only shards that have no other.
  bool is_live = true;

  bool operator==(const Site&) const = default;
};

struct ShardPlacement {
  std::vector<NodeId> nodes;
  /// One of them.
  NodeId primary{};

  bool operator==(const ShardPlacement&) const = default;
};

/// Where one database's shards should be, moving as little as it can from where they are. A new shard has no nodes.
///
/// A shard's copies are on different nodes, and spread over the zones as evenly as their sizes allow. Within that rule,
/// the counts of copies on any two nodes differ by at most one, and so do those of primaries. Earlier sites get what
/// does not divide evenly. There must be at least one.
std::vector<ShardPlacement> place(const std::vector<ShardPlacement>& current, std::size_t replication_factor,
                                  const std::vector<Site>& sites);

}  // namespace sectional::cluster
