#include "server/cluster/membership/loss.hpp"

#include <spdlog/spdlog.h>

#include "base/text.hpp"
#include "cluster/directory/planner.hpp"
#include "server/catalog/catalog.hpp"
#include "server/peers/messenger.hpp"
#include "server/routing/routing.hpp"

namespace sectional::cluster {
namespace {

std::set<NodeId> nodes_named(const Directory& directory, const std::vector<std::string>& names) {
  const auto roster = directory.roster();
  std::set<NodeId> nodes;
  for (const auto& name : names) {
    const auto* node = roster->named(name);
    if (node == nullptr) throw Error::bad_request("The cluster has no node named " + excerpt(name) + ".");
    if (directory.has_lease(node->id))
      throw Error::bad_request("The node " + name + " is up, or its lease has yet to run out.");
    nodes.insert(node->id);
  }
  return nodes;
}

ShardLoss loss_of(const Database& database, const ShardEntry& shard, const std::set<NodeId>& lost, Budget& budget) {
  const auto roster = database.shared()->context.directory.roster();
  ShardLoss loss{database.name(), shard.range};
  std::uint64_t furthest = 0;
  for (const auto& replica : shard.config.replicas) {
    const auto node = replica.id.node;
    if (lost.contains(node)) continue;
    if (!roster->members.contains(node)) {
      throw Error::unavailable("The node " + roster->name_of(node) + " is down, and has a copy of " + database.name() +
                               ". Start it, or name it too.");
    }
    const auto state =
        RemoteSnapshot(database.shared(), false).ask(NodeShards{node, {shard.number}}, read::Inspect{}, budget);
    if (state.position < furthest) continue;
    furthest = state.position;
    loss.kept_on = roster->name_of(node);
    loss.kept_through = state.commit_time;
  }
  return loss;
}

/// Evicts and drains the nodes. The operator's word stands in for the promises that `Evictor` waits for.
void retire(Directory& directory, const std::vector<std::string>& names) {
  for (const auto& name : names) {
    Directory::retry_races([&] {
      const auto enrolments = directory.find(key::kEnrolments).revision;
      auto node = directory.roster()->nodes.at(*nodes_named(directory, {name}).begin());
      node.is_draining = true;
      return directory.try_commit({{key::of(key::kNodes, node.id), encode_record(node)},
                                   {key::of(key::kMembers, node.id)},
                                   {key::kEnrolments, "", enrolments}});
    });
  }
}

}  // namespace

std::vector<ShardLoss> accept_loss(const Context& context, const Catalog& catalog,
                                   const std::vector<std::string>& names, bool is_dry_run, Budget& budget) {
  const auto lost = nodes_named(context.directory, names);
  std::vector<ShardLoss> losses;
  std::vector<std::string> databases;
  for (const auto& database : catalog.list()) {
    for (const auto routes = database->shared()->routes(); const auto& shard : routes->entry.shards) {
      if (remainder_of(shard.config, lost) != Remainder::everything)
        losses.push_back(loss_of(*database, shard, lost, budget));
    }
    if (!losses.empty() && losses.back().database == database->name()) databases.push_back(database->name());
  }
  if (is_dry_run) return losses;

  retire(context.directory, names);
  change_entries(context.directory, databases,
                 [&](DatabaseEntry& entry) { return give_up(entry, lost, context.self); });
  for (const auto& loss : losses) {
    spdlog::warn("an operator has given up {} of {} {}", loss.kept_on.empty() ? "all" : "the last writes",
                 loss.database, loss.range.text());
  }
  context.messenger.try_barrier();
  return losses;
}

}  // namespace sectional::cluster
