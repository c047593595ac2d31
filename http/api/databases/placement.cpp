#include "http/api/databases/placement.hpp"

#include "base/text.hpp"
#include "model/not_found.hpp"
#include "server/catalog/database.hpp"
#include "server/cluster/cluster.hpp"

namespace sectional {

std::vector<cluster::ShardStatus> placement_of(const Request& request) {
  if (const auto* member = request.node.cluster()) {
    auto shards = member->shards(*request.database);
    if (shards.empty()) throw no_such_database();
    return shards;
  }
  const cluster::ReplicaStatus own{request.node.name(), excerpt(request.url(""), 1000), true};
  std::vector<cluster::ShardStatus> shards;
  for (const auto layout = request.database->layout(); const auto& place : layout->places)
    shards.push_back({place.range, {own}});
  return shards;
}

}  // namespace sectional
