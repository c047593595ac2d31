#include "cluster/placement/steering.hpp"

#include <algorithm>

namespace sectional::cluster {
namespace {

class Steering {
 public:
  Steering(const ShardConfig& config, const ShardPlacement& target, const Members& members)
      : config_(config), target_(target), members_(members) {}

  std::optional<ShardConfig> step() const {
    if (!is_alive(config_.primary)) return promote();
    if (config_.in_sync_count() == 0) return std::nullopt;
    if (config_.successor) return may_take_over(*config_.successor) ? std::nullopt : std::optional(succeeded_by({}));
    if (auto changed = remove_replica()) return changed;
    if (auto changed = add_replica()) return changed;
    if (config_.primary.node == target_.primary || !can_lead(target_.primary)) return std::nullopt;
    return succeeded_by(member(target_.primary));
  }

 private:
  Member member(NodeId node) const { return {node, members_.at(node)}; }
  bool is_alive(Member one) const { return members_.contains(one.node) && member(one.node) == one; }
  bool is_wanted(NodeId node) const { return std::ranges::count(target_.nodes, node) > 0; }
  bool can_lead(NodeId node) const {
    const auto* replica = config_.replica_on(node);
    return replica != nullptr && replica->in_sync && members_.contains(node);
  }
  bool may_take_over(Member one) const { return is_alive(one) && can_lead(one.node); }

  std::optional<ShardConfig> promote() const {
    if (can_lead(target_.primary)) return config_.led_by(member(target_.primary));
    for (const auto& replica : config_.replicas) {
      // With no replica in sync, any live one can hold the election: see `LogComparison`.
      const bool may_elect = config_.in_sync_count() == 0 && members_.contains(replica.id.node);
      if (can_lead(replica.id.node) || may_elect) return config_.led_by(member(replica.id.node));
    }
    return std::nullopt;
  }

  ShardConfig succeeded_by(std::optional<Member> successor) const {
    auto changed = config_.next();
    changed.successor = successor;
    return changed;
  }

  std::optional<ShardConfig> remove_replica() const {
    const auto working = static_cast<std::size_t>(
        std::ranges::count_if(config_.replicas, [&](auto& one) { return can_lead(one.id.node); }));
    const bool has_spare = working > std::max(target_.nodes.size(), config_.majority());
    for (const auto& replica : config_.replicas) {
      const auto node = replica.id.node;
      // Even a replica that is dead or behind may be the only other one that holds some write.
      const bool is_needed = can_lead(node) ? !has_spare : working < config_.majority();
      if (is_wanted(node) || is_needed) continue;
      if (node != config_.primary.node) {
        auto changed = config_.next();
        std::erase(changed.replicas, replica);
        return changed;
      }
      for (const auto other : target_.nodes) {
        if (can_lead(other)) return succeeded_by(member(can_lead(target_.primary) ? target_.primary : other));
      }
    }
    return std::nullopt;
  }

  std::optional<ShardConfig> add_replica() const {
    for (const auto node : target_.nodes) {
      if (config_.replica_on(node) != nullptr || !members_.contains(node)) continue;
      auto changed = config_.next();
      changed.replicas.push_back({{node, changed.version}});
      return changed;
    }
    return std::nullopt;
  }

  const ShardConfig& config_;
  const ShardPlacement& target_;
  const Members& members_;
};

}  // namespace

std::optional<ShardConfig> steer(const ShardConfig& config, const ShardPlacement& target, const Members& members) {
  return Steering(config, target, members).step();
}

}  // namespace sectional::cluster
