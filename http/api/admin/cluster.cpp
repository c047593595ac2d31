#include "server/cluster/cluster.hpp"

#include <map>

#include "base/text.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/catalog.hpp"
#include "server/cluster/administration.hpp"
#include "server/cluster/membership/loss.hpp"
#include "server/replicator/timestamps.hpp"

namespace sectional::handlers {
namespace {

void require_cluster(const Request& request) {
  if (!request.node.cluster().is_standalone()) return;
  throw Error::bad_request("This node runs alone. Start it with --etcd to form a cluster.");
}

void put_node(JsonWriter& json, const cluster::NodeStatus& node) {
  json.key(node.name).begin_object().key("url");
  node.is_live ? json.value(node.url) : json.null();
  json.member("zone", node.zone).member("live", node.is_live).member("draining", node.is_draining);
  json.member("newest_version", node.newest_version);
  json.member("full", node.is_full).member("copies", node.replicas).member("primaries", node.primaries).end_object();
}

/// Writes how many databases have each replica count, which tells what a drain would cost.
void put_databases_by_copies(JsonWriter& json, const Catalog& catalog) {
  std::map<std::size_t, std::uint64_t> counts;
  for (const auto& database : catalog.list_shown()) ++counts[database->replica_count()];
  json.key("databases_by_copies").begin_object();
  for (const auto& [copies, databases] : counts) json.member(std::to_string(copies), databases);
  json.end_object();
}

struct LostNodes {
  std::vector<std::string> names;
  bool is_dry_run = false;
};

/// A mistyped `dry_run` must not give data up, so an unknown member is refused.
LostNodes parse_lost_nodes(JsonView body) {
  for (const auto& [name, value] : body.members()) {
    if (name.equals("nodes") || (name.equals("dry_run") && value.is_bool())) continue;
    throw Error::bad_request("The body has `nodes`, and may have `dry_run` as true or false. It cannot have this " +
                             excerpt(name.text()) + ".");
  }
  LostNodes lost{{}, body["dry_run"].is_true()};
  for (const auto name : body["nodes"].elements()) lost.names.push_back(name.string_or(""));
  if (lost.names.empty()) throw Error::bad_request("`nodes` must list the names of the nodes that are gone for good.");
  return lost;
}

void put_loss(JsonWriter& json, const cluster::ShardLoss& loss) {
  json.begin_object().member("db", loss.database).member("range", loss.range.text());
  json.member("loses", loss.kept_on.empty() ? "everything" : "later_writes");
  if (!loss.kept_on.empty()) json.member("kept_on", loss.kept_on);
  if (loss.kept_through > 0) json.member("kept_through", replicator::iso_time(loss.kept_through / 1000));
  json.end_object();
}

void put_replica(JsonWriter& json, const cluster::ReplicaStatus& replica) {
  json.begin_object()
      .member("node", replica.node)
      .member("live", replica.is_live)
      .member("in_sync", replica.is_in_sync);
  if (replica.state) json.member("position", replica.state->position);
  if (replica.state && !replica.state->digest.empty()) json.member("digest", replica.state->digest);
  json.end_object();
}

}  // namespace

Task<Response> membership(Request& request) {
  return respond_with_json(request, [&node = request.node](JsonWriter& json, Budget& budget) {
    const auto& cluster = node.cluster();
    const bool has_details = !cluster.is_standalone();
    if (has_details) budget.require_blocking();
    const auto nodes =
        has_details ? node_statuses(cluster.context(), node.catalog().list()) : node_statuses(cluster.context());
    json.begin_object().key("all_nodes").begin_array();
    for (const auto& one : nodes) {
      if (one.is_live) json.value(one.name);
    }
    json.end_array().key("cluster_nodes").begin_array();
    for (const auto& one : nodes) json.value(one.name);
    json.end_array();
    if (has_details) {
      json.member("version", version_in_use(cluster.context()))
          .member("leader", leader_name(cluster.context()))
          .key("nodes")
          .begin_object();
      for (const auto& one : nodes) put_node(json, one);
      put_databases_by_copies(json.end_object(), node.catalog());
    }
    json.end_object();
  });
}

Task<Response> copies(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    const bool with_digests = request.options().flag("digest") == true;
    const auto shards = cluster::inspect_replicas(*request.database, with_digests, budget);
    json.begin_object().key("shards").begin_object();
    for (const auto& shard : shards) {
      json.key(shard.range.text()).begin_object().member("settled", shard.is_settled);
      json.member("writable", shard.takes_writes).key("copies").begin_array();
      for (const auto& replica : shard.replicas) put_replica(json, replica);
      json.end_array().end_object();
    }
    json.end_object().end_object();
  });
}

Task<Response> move_shard(Request& request) {
  const auto body = co_await request.json_object_body();
  const auto range = HashRange::parse(request.arguments.front());
  if (!range)
    throw Error::bad_request("A range reads like 00000000-1fffffff, not " + excerpt(request.arguments.front()) + ".");
  if (!body["from"].is_string() || !body["to"].is_string())
    throw Error::bad_request("`from` and `to` must name nodes.");
  co_await request.call.offload([&](Budget& /*budget*/) {
    require_cluster(request);
    cluster::move_replica(*request.database, *range, body["from"].as_string(), body["to"].as_string());
  });
  co_return Response::ok(202);
}

Task<Response> accept_loss(Request& request) {
  const auto body = co_await request.json_object_body();
  require_cluster(request);
  const auto wanted = parse_lost_nodes(body);
  const auto losses = co_await request.call.offload([&](Budget& budget) {
    return cluster::accept_loss(request.node.cluster().context(), request.node.catalog(), wanted.names,
                                wanted.is_dry_run, budget);
  });
  co_return Response::of_json(json_object([&](JsonWriter& json) {
    json.member("ok", true).member("dry_run", wanted.is_dry_run).key("lost").begin_array();
    for (const auto& loss : losses) put_loss(json, loss);
    json.end_array();
  }));
}

Task<Response> drain_node(Request& request) {
  const bool drains = request.head.method == "POST";
  const auto name = request.names_this_node() ? request.node.name() : std::string(request.arguments.front());
  co_await request.call.offload([&](Budget& /*budget*/) {
    require_cluster(request);
    set_draining(request.node.cluster().context(), name, drains);
  });
  co_return Response::ok(drains ? 202 : 200);
}

}  // namespace sectional::handlers
