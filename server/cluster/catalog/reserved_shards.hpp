#pragma once

#include "server/catalog/catalog.hpp"
#include "server/cluster/catalog/cluster_database.hpp"

namespace sectional::cluster {

/// Creates the empty shards that a resharding fills. They have all their replicas from the start, and are filled
/// through their logs. If any primary is lost before the commit, the cluster drops them, and every further step fails
/// as unavailable.
std::unique_ptr<NewShards> reserve_shards(ClusterDatabase& database, const std::vector<HashRange>& ranges);

}  // namespace sectional::cluster
