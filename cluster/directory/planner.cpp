#include "cluster/directory/planner.hpp"

#include <algorithm>

#include "cluster/placement/steering.hpp"
#include "model/routing.hpp"

namespace sectional::cluster {
namespace {

bool is_target(const DatabaseEntry& entry, NodeId node) {
  return std::ranges::any_of(entry.shards,
                             [&](const ShardEntry& shard) { return std::ranges::count(shard.target.nodes, node) > 0; });
}

/// The nodes to place replicas on: the live ones, and any that is down if `keeps` accepts it or shards would have too
/// few replicas without it. Draining nodes are left out.
template <class Keeps>
std::vector<Site> choose_sites(const DatabaseEntry& entry, const Roster& roster, Keeps keeps) {
  std::vector<Site> sites;
  std::vector<Site> spare;
  const auto wants_to_lead = [&](const auto& node) {
    const auto member = roster.members.find(node.first);
    return member != roster.members.end() && !member->second.is_leaving && !node.second.is_draining &&
           !node.second.is_full;
  };
  const bool any_wants_to_lead = std::ranges::any_of(roster.nodes, wants_to_lead);
  for (const auto& one : roster.nodes) {
    const auto& [id, node] = one;
    if (node.is_draining) continue;
    const bool is_member = roster.members.contains(id);
    (is_member || keeps(id) ? sites : spare)
        .push_back({id, node.zone, any_wants_to_lead ? wants_to_lead(one) : is_member});
  }
  std::ranges::stable_partition(spare, [&](const Site& site) { return is_target(entry, site.node); });
  for (const auto& site : spare) {
    if (sites.size() < entry.replicas) sites.push_back(site);
  }
  // Earlier sites get what does not divide evenly, so each database has its own order.
  std::ranges::sort(sites, {}, [&](const Site& site) {
    return std::pair(routing_hash(key::of(entry.record.uuid, site.node)), site.node);
  });
  return sites;
}

/// An entry whose shards stay where they are is left alone, so a node that comes or goes changes only its own
/// databases.
bool replan(DatabaseEntry& entry, const Planning& planning) {
  const auto sites = choose_sites(
      entry, planning.roster, [&](NodeId node) { return !planning.overdue.contains(node) && is_target(entry, node); });
  auto digest = digest_of(sites);
  if (digest == entry.placed_for || std::ranges::none_of(sites, &Site::is_live)) return false;
  std::vector<ShardPlacement> current;
  for (const auto& shard : entry.shards) current.push_back({shard.target.nodes, shard.config.primary.node});
  const auto placed = place(current, entry.replicas, sites);
  if (std::ranges::equal(placed, entry.shards, {}, {}, &ShardEntry::target)) return false;
  for (std::size_t i = 0; i < placed.size(); ++i) entry.shards[i].target = placed[i];
  entry.placed_for = std::move(digest);
  return true;
}

bool free_locks(DatabaseEntry& entry, const Roster& roster) {
  const auto is_leaderless = [&](const ShardEntry& shard) { return !roster.has(shard.config.primary); };
  // A new primary has neither the snapshot nor the pause that resharding relies on.
  const bool ends_resharding =
      entry.resharder && (!roster.has(*entry.resharder) || std::ranges::any_of(entry.shards, is_leaderless) ||
                          std::ranges::any_of(entry.new_shards, is_leaderless));
  if (ends_resharding) entry.end_resharding();
  if (!entry.design_writer || roster.has(*entry.design_writer)) return ends_resharding;
  entry.end_design_write();
  return true;
}

/// Brings a shard's replication factor toward its target. The factor rises only as new replicas come in sync, so that
/// growing never stops writes.
std::optional<ShardConfig> adjust_replication_factor(const ShardEntry& shard) {
  const auto& config = shard.config;
  auto changed = config.next();
  changed.replication_factor =
      std::min(shard.target.nodes.size(), std::max(config.replication_factor, config.in_sync_count()));
  return changed.replication_factor == config.replication_factor ? std::nullopt : std::optional(changed);
}

std::size_t count_moves(const DatabaseEntry& entry, const Roster& roster) {
  std::size_t moves = 0;
  for (const auto& shard : entry.shards) {
    for (const auto& replica : shard.config.replicas)
      moves += !replica.in_sync && roster.members.contains(replica.id.node) ? 1 : 0;
  }
  return moves;
}

bool steer_shards(DatabaseEntry& entry, const Planning& planning) {
  auto moves = count_moves(entry, planning.roster);
  bool has_changed = false;
  bool has_new_primary = false;
  for (auto& shard : entry.shards) {
    auto next = steer(shard.config, shard.target, planning.roster.sessions);
    const bool must_wait =
        next && next->replicas.size() > shard.config.replicas.size() && moves++ >= planning.max_moves;
    if (!next || must_wait) next = adjust_replication_factor(shard);
    if (!next) continue;
    has_changed = true;
    has_new_primary = has_new_primary || next->epoch != shard.config.epoch;
    shard.config = std::move(*next);
  }
  if (has_new_primary) entry.ticks.move_up();
  return has_changed;
}

}  // namespace

std::vector<ShardEntry> new_shards(DatabaseEntry& entry, const std::vector<HashRange>& ranges, const Roster& roster) {
  const auto sites = choose_sites(entry, roster, [](NodeId /*node*/) { return false; });
  if (std::ranges::none_of(sites, &Site::is_live)) throw Error::unavailable("Every node that is up is being drained.");
  const auto placed = place(std::vector<ShardPlacement>(ranges.size()), entry.replicas, sites);
  std::vector<ShardEntry> shards;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const auto& [nodes, primary] = placed[i];
    const auto session = roster.members.contains(primary) ? roster.sessions.at(primary) : Session{};
    shards.push_back({ShardNumber{++entry.last_shard}, ranges[i],
                      ShardConfig::of_new_shard(nodes, {primary, session}, nodes.size()), placed[i]});
  }
  if (entry.shards.empty()) entry.placed_for = digest_of(sites);
  return shards;
}

void keep_targets(DatabaseEntry& entry, const Roster& roster) {
  entry.placed_for = digest_of(choose_sites(entry, roster, [&](NodeId node) { return is_target(entry, node); }));
}

bool advance(DatabaseEntry& entry, const Planning& planning) {
  const bool has_freed = free_locks(entry, planning.roster);
  if (entry.resharder) return has_freed;
  const bool has_replanned = replan(entry, planning);
  return steer_shards(entry, planning) || has_replanned || has_freed;
}

bool accept(DatabaseEntry& entry, ShardNumber number, const ShardConfig& proposed) {
  auto* shard = entry.find(number);
  if (shard == nullptr || shard->config.version + 1 != proposed.version) return false;
  if (proposed.epoch != shard->config.epoch) entry.ticks.move_up();
  shard->config = proposed;
  return true;
}

Remainder remainder_of(const ShardConfig& config, const std::set<NodeId>& lost) {
  auto remainder = Remainder::nothing;
  for (const auto& replica : config.replicas) {
    if (!lost.contains(replica.id.node))
      remainder = std::min(remainder, replica.in_sync ? Remainder::everything : Remainder::older_state);
  }
  return remainder;
}

bool give_up(DatabaseEntry& entry, const std::set<NodeId>& lost, NodeId heir) {
  bool has_changed = false;
  for (auto& shard : entry.shards) {
    if (remainder_of(shard.config, lost) == Remainder::everything) continue;
    auto config = shard.config.next();
    std::erase_if(config.replicas, [&](const ReplicaInfo& replica) { return lost.contains(replica.id.node); });
    if (config.replicas.empty()) config.replicas = {{{heir, config.version}, true}};
    // No live node has this session, so a primary is promoted in the usual way.
    config.primary = {config.replicas.front().id.node, Session{}};
    config.successor.reset();
    config.replication_factor = std::min(config.replication_factor, config.replicas.size());
    shard.config = std::move(config);
    has_changed = true;
  }
  if (has_changed) entry.placed_for.clear();
  return has_changed;
}

}  // namespace sectional::cluster
