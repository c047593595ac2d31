#include "cluster/replica/shard_config.hpp"

#include <algorithm>

namespace sectional::cluster {

ShardConfig ShardConfig::of_new_shard(const std::vector<NodeId>& nodes, Member primary,
                                      std::size_t replication_factor) {
  ShardConfig config{.replication_factor = replication_factor, .primary = primary};
  for (const auto node : nodes) config.replicas.push_back({{node, config.version}, true});
  return config;
}

const ReplicaInfo* ShardConfig::replica_on(NodeId node) const {
  const auto found = std::ranges::find(replicas, node, [](const ReplicaInfo& replica) { return replica.id.node; });
  return found == replicas.end() ? nullptr : &*found;
}

std::size_t ShardConfig::in_sync_count() const {
  return static_cast<std::size_t>(std::ranges::count_if(replicas, &ReplicaInfo::in_sync));
}

ShardConfig ShardConfig::next() const {
  auto config = *this;
  ++config.version;
  return config;
}

ShardConfig ShardConfig::with_out_of_sync(NodeId node) const {
  auto config = next();
  for (auto& replica : config.replicas) replica.in_sync = replica.in_sync && replica.id.node != node;
  // No live node has this session, so another primary is promoted.
  if (primary.node == node) config.primary.session = Session{};
  return config;
}

ShardConfig ShardConfig::led_by(Member member) const {
  auto config = next();
  ++config.epoch;
  config.primary = member;
  config.successor.reset();
  return config;
}

}  // namespace sectional::cluster
