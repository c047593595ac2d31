#include "server/cluster/administration.hpp"

#include <algorithm>
#include <future>

#include "cluster/directory/directory.hpp"
#include "cluster/directory/planner.hpp"
#include "model/not_found.hpp"
#include "server/peers/messenger.hpp"
#include "server/routing/routing.hpp"

namespace sectional::cluster {
namespace {

std::string url_of(const Roster& roster, NodeId node) {
  return roster.members.contains(node) ? roster.members.at(node).url : "";
}

std::vector<ReplicaInfo> primary_first(const ShardConfig& config) {
  auto replicas = config.replicas;
  std::ranges::stable_partition(replicas,
                                [&](const ReplicaInfo& replica) { return replica.id.node == config.primary.node; });
  return replicas;
}

ShardStatus status_of(const ShardEntry& shard, const Roster& roster) {
  const auto& config = shard.config;
  const auto& target = shard.target;
  ShardStatus status{shard.range};
  std::size_t working = 0;
  for (const auto& [id, in_sync] : primary_first(config)) {
    status.replicas.push_back(
        {roster.name_of(id.node), url_of(roster, id.node), roster.members.contains(id.node), in_sync});
    const bool works = in_sync && roster.members.contains(id.node);
    working += works ? 1 : 0;
    status.is_settled = status.is_settled && works && std::ranges::count(target.nodes, id.node) > 0;
  }
  status.takes_writes = roster.has(config.primary) && working >= config.majority();
  status.is_settled = status.is_settled && status.takes_writes && config.primary.node == target.primary &&
                      working == target.nodes.size() && working == config.replication_factor;
  return status;
}

const NodeRecord& node_named(const Roster& roster, const std::string& name, ErrorKind otherwise) {
  const auto* node = roster.named(name);
  if (node != nullptr) return *node;
  throw otherwise == ErrorKind::not_found ? no_such_node(name) : Error::bad_request(no_such_node(name).reason());
}

}  // namespace

std::vector<NodeStatus> node_statuses(const Context& context, const std::vector<std::shared_ptr<Database>>& databases) {
  const auto current = context.directory.roster();
  const auto& roster = *current;
  std::map<NodeId, NodeStatus> by_id;
  for (const auto& [id, node] : roster.nodes) {
    by_id[id] = {node.name,
                 node.zone,
                 url_of(roster, id),
                 roster.members.contains(id),
                 node.is_draining,
                 node.is_full,
                 static_cast<std::uint32_t>(node.newest_version)};
  }
  for (const auto& database : databases) {
    for (const auto routes = database->shared()->routes(); const auto& shard : routes->entry.shards) {
      for (const auto& replica : shard.config.replicas) ++by_id[replica.id.node].replicas;
      ++by_id[shard.config.primary.node].primaries;
    }
  }
  std::vector<NodeStatus> nodes;
  for (const auto& [id, node] : roster.nodes) nodes.push_back(by_id[id]);
  std::ranges::sort(nodes, {}, &NodeStatus::name);
  return nodes;
}

std::string leader_name(const Context& context) {
  const auto roster = context.directory.roster();
  if (!roster->leader) throw Error::unavailable("The cluster has no member.");
  return roster->name_of(roster->leader->node);
}

std::string runner_name(const Context& context, std::string_view job) {
  const auto roster = context.directory.roster();
  return roster->name_of(roster->runner_of(job).value_or(context.self));
}

std::uint32_t version_in_use(const Context& context) {
  return static_cast<std::uint32_t>(context.directory.roster()->version);
}

void forward_request(const Context& context, const std::string& node, ForwardedRequest request, Deadline deadline,
                     std::function<void(Forwarded)> done) {
  const auto roster = context.directory.roster();
  const auto* record = roster->named(node);
  if (record == nullptr) return done(no_such_node(node));
  context.messenger.send(record->id, std::make_shared<Request>(std::move(request)), deadline,
                         [node, done = std::move(done)](Reply reply) {
                           if (const auto* error = std::get_if<Error>(&reply.outcome)) return done(*error);
                           if (auto* response = reply.answer_to<ForwardedRequest>()) return done(std::move(*response));
                           const bool is_lost = std::holds_alternative<Lost>(reply.outcome);
                           done(Error::unavailable("The node " + node + " does not answer.")
                                    .because(is_lost ? ErrorCause::outcome_unknown : ErrorCause::source_lost));
                         });
}

std::function<void()> make_cancellable(const Context& context, const std::string& node, ForwardedRequest& request) {
  request.ticket = context.messenger.new_ticket();
  return [&context, node, ticket = request.ticket] {
    const auto roster = context.directory.roster();
    if (const auto* record = roster->named(node)) context.messenger.tell(record->id, Cancel{ticket});
  };
}

std::optional<std::string> remote_primary(const Database& database, std::string_view id) {
  const auto& context = database.shared()->context;
  if (context.is_standalone) return std::nullopt;
  const auto routes = database.shared()->routes();
  const auto* shard = shard_with(routes->entry, database.hash_of(id));
  if (shard == nullptr || shard->config.primary.node == context.self) return std::nullopt;
  return context.directory.roster()->name_of(shard->config.primary.node);
}

std::vector<ShardStatus> shard_statuses(const Database& database) {
  const auto routes = database.shared()->routes();
  const auto roster = database.shared()->context.directory.roster();
  std::vector<ShardStatus> shards;
  for (const auto& shard : routes->entry.shards) shards.push_back(status_of(shard, *roster));
  return shards;
}

std::vector<ShardStatus> inspect_replicas(const Database& database, bool with_digests, Budget& budget) {
  const auto routes = database.shared()->routes();
  const auto roster = database.shared()->context.directory.roster();
  RemoteSnapshot remote(database.shared(), false);
  std::vector<ShardStatus> shards;
  for (const auto& shard : routes->entry.shards) {
    auto replica = shards.emplace_back(status_of(shard, *roster)).replicas.begin();
    for (const auto& [id, in_sync] : primary_first(shard.config)) {
      auto& state = (replica++)->state;
      try {
        state = remote.ask(NodeShards{id.node, {shard.number}}, read::Inspect{with_digests}, budget);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::unavailable) throw;
      }
    }
  }
  return shards;
}

GatheredTraffic gather_traffic(const Database& database, Budget& budget) {
  // A node that hangs holds up the report only this long.
  constexpr std::chrono::seconds kLongestWait{3};
  budget.require_blocking();
  const auto& context = database.shared()->context;
  const auto request = std::make_shared<Request>(AskTraffic{database.shared()->names({})});
  std::vector<std::future<Reply>> replies;
  for (const auto roster = context.directory.roster(); const auto& [node, session] : roster->sessions) {
    replies.push_back(context.messenger.ask_later(node, request, context.time.now() + kLongestWait));
  }
  std::vector<RecentTraffic> parts;
  for (auto& future : replies) {
    if (auto reply = future.get(); reply.is_answered()) parts.push_back(std::move(*reply.answer_to<AskTraffic>()));
  }
  return {merge_traffic(parts), replies.size() - parts.size()};
}

void set_draining(const Context& context, const std::string& name, bool is_draining) {
  Directory::retry_races([&] {
    const auto enrolments = context.directory.find(key::kEnrolments).revision;
    const auto roster = context.directory.roster();
    auto node = node_named(*roster, name, ErrorKind::not_found);
    const auto stays = [&](const auto& other) {
      return other.first != node.id && !other.second.is_draining && roster->members.contains(other.first);
    };
    if (is_draining && std::ranges::none_of(roster->nodes, stays)) {
      throw Error::bad_request("No other node is up to take the shards of " + name + ".");
    }
    node.is_draining = is_draining;
    return context.directory.try_commit(
        {{key::of(key::kNodes, node.id), encode_record(node)}, {key::kEnrolments, "", enrolments}});
  });
  context.messenger.try_barrier();
}

void move_replica(const Database& database, HashRange range, const std::string& from, const std::string& to) {
  const auto& context = database.shared()->context;
  database.shared()->change([&](DatabaseEntry& entry) {
    const auto roster = context.directory.roster();
    const auto& source = node_named(*roster, from, ErrorKind::invalid);
    const auto& target = node_named(*roster, to, ErrorKind::invalid);
    const auto shard = std::ranges::find(entry.shards, range, &ShardEntry::range);
    if (shard == entry.shards.end())
      throw Error::not_found("The database has no shard with the range " + range.text() + ".");
    auto& [nodes, primary] = shard->target;
    if (std::ranges::count(nodes, source.id) == 0) throw Error::bad_request(from + " has no copy of that shard.");
    if (std::ranges::count(nodes, target.id) > 0) throw Error::bad_request(to + " has a copy of that shard already.");
    if (target.is_draining || !roster->members.contains(target.id))
      throw Error::bad_request(to + " is down or draining.");
    std::ranges::replace(nodes, source.id, target.id);
    if (primary == source.id) primary = target.id;
    keep_targets(entry, *roster);
    return true;
  });
  context.messenger.barrier();
}

}  // namespace sectional::cluster
