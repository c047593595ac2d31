#pragma once

#include "cluster/directory/roster.hpp"
#include "server/catalog/catalog.hpp"
#include "server/peers/context.hpp"
#include "server/peers/status.hpp"

// How an operator sees and changes placement. `Cluster` exposes these functions.

namespace sectional::cluster {

/// The status of every node, sorted by name, with its counts of replicas and primaries in `databases`.
std::vector<NodeStatus> node_statuses(const Roster& roster, const std::vector<std::shared_ptr<Database>>& databases);
std::vector<ShardStatus> shard_statuses(const Database& database);
std::vector<ShardStatus> inspect_replicas(const Database& database, bool with_digests, Budget& budget);

GatheredTraffic gather_traffic(const Database& database, Budget& budget);
void set_draining(const Context& context, const std::string& name, bool is_draining);
void move_replica(Database& database, HashRange range, const std::string& from, const std::string& to);

}  // namespace sectional::cluster
