#include "server/cluster/membership/leaving.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "cluster/directory/lease.hpp"
#include "server/catalog/catalog.hpp"
#include "server/peers/shared_database.hpp"

namespace sectional::cluster {
namespace {

constexpr std::chrono::milliseconds kLookInterval{10};

void announce_leaving(const Context& context) {
  for (bool is_done = false; !is_done;) {
    const auto enrolments = context.directory.find(key::kEnrolments).revision;
    const auto roster = context.directory.roster();
    if (!roster->has({context.self, context.lease.session()})) return;
    auto member = roster->members.at(context.self);
    member.is_leaving = true;
    is_done = context.directory.try_commit(
        {{key::of(key::kMembers, context.self), encode_record(member)}, {key::kEnrolments, "", enrolments}});
  }
}

/// Whether waiting would spare the shard a failover, or a time without a majority.
bool needs(const ShardEntry& shard, NodeId self, const Roster& roster) {
  const auto& config = shard.config;
  std::size_t staying = 0;
  std::size_t in_sync = 0;
  for (const auto& replica : config.replicas) {
    const auto member = roster.members.find(replica.id.node);
    if (member == roster.members.end() || member->second.is_leaving) continue;
    const auto& node = roster.nodes.at(replica.id.node);
    if (node.is_full || node.is_draining) continue;
    ++staying;
    in_sync += replica.in_sync ? 1 : 0;
  }
  if (config.primary.node == self && staying > 0) return true;
  return config.replica_on(self) != nullptr && staying >= config.majority() && in_sync < config.majority();
}

}  // namespace

void hand_over(const Context& context, const Catalog& catalog, Deadline deadline) {
  try {
    announce_leaving(context);
  } catch (const Error& error) {
    return spdlog::warn("cannot hand the shards over: {}", error.what());
  }
  const auto is_needed_by = [&](const std::shared_ptr<Database>& database) {
    const auto routes = database->shared()->routes();
    const auto roster = context.directory.roster();
    // No primary changes during a resharding. That starts again once this node has left.
    if (routes->entry.resharder && routes->entry.resharder->node != context.self) return false;
    return std::ranges::any_of(routes->entry.shards,
                               [&](const ShardEntry& shard) { return needs(shard, context.self, *roster); });
  };
  while (context.lease.is_valid() && std::ranges::any_of(catalog.list(), is_needed_by)) {
    if (context.time.now() >= deadline) return spdlog::warn("some shards have found no other node in time");
    std::this_thread::sleep_for(kLookInterval);
  }
}

}  // namespace sectional::cluster
