#include "cluster/replica/shard_config.hpp"

#include <algorithm>

namespace sectional::cluster {

ShardConfig ShardConfig::of_new_shard(const std::vector<NodeId>& nodes, Member primary, std::size_t replicas) {
  ShardConfig config{.replicas = replicas, .primary = primary};
  for (const auto node : nodes) config.copies.push_back({{node, config.version}, true});
  return config;
}

const Copy* ShardConfig::copy_on(NodeId node) const {
  const auto found = std::ranges::find(copies, node, [](const Copy& copy) { return copy.id.node; });
  return found == copies.end() ? nullptr : &*found;
}

std::size_t ShardConfig::in_sync_count() const {
  return static_cast<std::size_t>(std::ranges::count_if(copies, &Copy::in_sync));
}

ShardConfig ShardConfig::next() const {
  auto config = *this;
  ++config.version;
  return config;
}

ShardConfig ShardConfig::distrusting(NodeId node) const {
  auto config = next();
  for (auto& copy : config.copies) copy.in_sync = copy.in_sync && copy.id.node != node;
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
