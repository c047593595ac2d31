#include "http/api/databases/placement.hpp"

#include "base/text.hpp"
#include "model/not_found.hpp"
#include "server/catalog/database.hpp"
#include "server/cluster/administration.hpp"
#include "server/cluster/cluster.hpp"

namespace sectional {

std::vector<cluster::ShardStatus> placement_of(const Request& request) {
  auto shards = cluster::shard_statuses(*request.database);
  if (shards.empty()) throw no_such_database();
  // A standalone node has no URL of its own: it is wherever the client has reached it.
  if (request.node.cluster().is_standalone()) {
    for (auto& shard : shards) shard.replicas.front().url = excerpt(request.url(""), 1000);
  }
  return shards;
}

}  // namespace sectional
