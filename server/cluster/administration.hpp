#pragma once

#include <functional>
#include <variant>

#include "server/catalog/catalog.hpp"
#include "server/peers/forwarded.hpp"
#include "server/peers/status.hpp"

// How an operator sees the nodes and the placement of shards, and changes them.

namespace sectional::cluster {

/// All nodes, sorted by name. Their counts of replicas and primaries are those of `databases`.
std::vector<NodeStatus> node_statuses(const Context& context,
                                      const std::vector<std::shared_ptr<Database>>& databases = {});
/// Throws `service_unavailable` if there is no leader.
std::string leader_name(const Context& context);
/// The node to which the job of that id falls.
std::string runner_name(const Context& context, std::string_view job);
/// The cluster version that the nodes use with each other.
std::uint32_t version_in_use(const Context& context);
/// The node that leads the shard of a partition key or a document id, unless that is this node.
std::optional<std::string> remote_primary(const Database& database, std::string_view id);
std::vector<ShardStatus> shard_statuses(const Database& database);

using Forwarded = std::variant<ForwardedResponse, Error>;
/// Has another node answer a client's request. It never blocks, and `done` runs on any thread. If that node does not
/// answer, the error's cause is `outcome_unknown`, or `source_lost` if it has done nothing.
void forward_request(const Context& context, const std::string& node, ForwardedRequest request, Deadline deadline,
                     std::function<void(Forwarded)> done);
/// Gives a request that only reads a ticket. The result, which never blocks, has `node` stop working on that request.
std::function<void()> make_cancellable(const Context& context, const std::string& node, ForwardedRequest& request);

// The remaining functions block.

/// The status of each shard, with the state that each of its replicas reports.
std::vector<ShardStatus> inspect_replicas(const Database& database, bool with_digests, Budget& budget);
/// The traffic that all live nodes have counted for a database.
GatheredTraffic gather_traffic(const Database& database, Budget& budget);
void set_draining(const Context& context, const std::string& name, bool is_draining);
void move_replica(const Database& database, HashRange range, const std::string& from, const std::string& to);

}  // namespace sectional::cluster
