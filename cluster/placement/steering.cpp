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
    if (auto changed = remove_copy()) return changed;
    if (auto changed = add_copy()) return changed;
    if (config_.primary.node == target_.primary || !can_lead(target_.primary)) return std::nullopt;
    return succeeded_by(member(target_.primary));
  }

 private:
  Member member(NodeId node) const { return {node, members_.at(node)}; }
  bool is_alive(Member one) const { return members_.contains(one.node) && member(one.node) == one; }
  bool is_wanted(NodeId node) const { return std::ranges::count(target_.nodes, node) > 0; }
  bool can_lead(NodeId node) const {
    const auto* copy = config_.copy_on(node);
    return copy != nullptr && copy->in_sync && members_.contains(node);
  }
  bool may_take_over(Member one) const { return is_alive(one) && can_lead(one.node); }

  std::optional<ShardConfig> promote() const {
    if (can_lead(target_.primary)) return config_.led_by(member(target_.primary));
    for (const auto& copy : config_.copies) {
      // With no copy in sync, any live one can hold the election: see `LogComparison`.
      const bool may_elect = config_.in_sync_count() == 0 && members_.contains(copy.id.node);
      if (can_lead(copy.id.node) || may_elect) return config_.led_by(member(copy.id.node));
    }
    return std::nullopt;
  }

  ShardConfig succeeded_by(std::optional<Member> successor) const {
    auto changed = config_.next();
    changed.successor = successor;
    return changed;
  }

  std::optional<ShardConfig> remove_copy() const {
    const auto working = static_cast<std::size_t>(
        std::ranges::count_if(config_.copies, [&](auto& one) { return can_lead(one.id.node); }));
    const bool has_spare = working > std::max(target_.nodes.size(), config_.majority());
    for (const auto& copy : config_.copies) {
      const auto node = copy.id.node;
      // A copy that is dead or behind may hold the only other instance of a write.
      const bool is_needed = can_lead(node) ? !has_spare : working < config_.majority();
      if (is_wanted(node) || is_needed) continue;
      if (node != config_.primary.node) {
        auto changed = config_.next();
        std::erase(changed.copies, copy);
        return changed;
      }
      for (const auto other : target_.nodes) {
        if (can_lead(other)) return succeeded_by(member(can_lead(target_.primary) ? target_.primary : other));
      }
    }
    return std::nullopt;
  }

  std::optional<ShardConfig> add_copy() const {
    for (const auto node : target_.nodes) {
      if (config_.copy_on(node) != nullptr || !members_.contains(node)) continue;
      auto changed = config_.next();
      changed.copies.push_back({{node, changed.version}});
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
