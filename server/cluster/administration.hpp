#pragma once

#include "server/cluster/catalog/cluster_catalog.hpp"
#include "server/peers/status.hpp"

// How an operator sees and changes placement. `Cluster` exposes these functions.

namespace sectional::cluster {

/// The status of every node, sorted by name, with its counts of replicas and primaries in `databases`.
std::vector<NodeStatus> node_statuses(const Roster& roster,
                                      const std::vector<std::shared_ptr<ClusterDatabase>>& databases);
std::vector<ShardStatus> shard_statuses(const ClusterDatabase& database);
std::vector<ShardStatus> inspect_replicas(const ClusterDatabase& database, bool with_digests, Budget& budget);

GatheredTraffic gather_traffic(const ClusterDatabase& database, Budget& budget);
void set_draining(const Context& context, const std::string& name, bool is_draining);
void move_replica(ClusterDatabase& database, HashRange range, const std::string& from, const std::string& to);

}  // namespace sectional::cluster
