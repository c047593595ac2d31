#include "http/middleware/in_cluster.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/json/json_writer.hpp"
#include "server/catalog/database.hpp"
#include "server/cluster/administration.hpp"
#include "server/cluster/cluster.hpp"

namespace sectional {
namespace {

/// The request headers on which an answer can depend, once its caller is known and its body is unzipped.
constexpr std::array kForwardedHeaders{"accept",   "content-type",  "host",
                                       "if-match", "if-none-match", "x-forwarded-proto"};

/// Whether the route needs newer design documents than this node has. Document routes need none, so that a document can
/// be read while a design document's shard is down. The write path loads the design documents itself, whatever the
/// route.
bool lacks_designs(const Request& request, const Route& route) {
  return request.database && route.access != Access::server_admin && route.subject == Subject::other &&
         request.database->design_catalog().is_stale();
}

Task<Response> forward(Request& request, const std::string& node, std::string body) {
  Pending<cluster::Forwarded> answer(request.call.home());
  const auto& head = request.head;
  const auto& peer = request.exchange.peer();
  cluster::ForwardedRequest forwarded{head.method == "HEAD" ? "GET" : head.method,
                                      head.target,
                                      {},
                                      std::move(body),
                                      request.author.user,
                                      peer.address,
                                      peer.secure};
  for (const auto* name : kForwardedHeaders) {
    if (const auto value = head.header(name); !value.empty()) forwarded.headers[name] = value;
  }
  forward_request(request.node.cluster().context(), node, std::move(forwarded),
                  [deliver = answer.deliver()](cluster::Forwarded outcome) {
                    deliver.result_of([&] { return std::move(outcome); });
                  });
  auto outcome = co_await answer;
  if (const auto* error = std::get_if<Error>(&outcome)) throw *error;
  auto& response = std::get<cluster::ForwardedResponse>(outcome);
  co_return Response{response.status, std::move(response.body), std::move(response.content_type),
                     std::move(response.headers)};
}

JsonView without_line_break(const std::string& json) {
  return JsonView(std::string_view(json).substr(0, json.find_last_not_of('\n') + 1));
}

/// Runs the request on every node, and concatenates the JSON arrays that they return. A node that is down is left out.
Task<Response> list_from_every_node(Request& request, const Route& route) {
  auto own = co_await route.handler(request);
  std::string joined;
  JsonWriter json(joined);
  json.begin_array();
  for (const auto element : without_line_break(own.body).elements()) json.value(element);
  const auto nodes = node_statuses(request.node.cluster().context());
  for (const auto& node : nodes) {
    if (!node.is_live || node.name == request.node.name()) continue;
    try {
      auto asking = forward(request, node.name, {});
      auto other = co_await asking;
      if (other.status == 503) continue;
      if (other.status != 200) co_return other;
      for (const auto element : without_line_break(other.body).elements()) json.value(element);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
    }
  }
  json.end_array();
  own.body = joined + '\n';
  co_return own;
}

/// Runs the request on each node that holds a replica of its database, and fails unless all succeed.
Task<Response> act_on_every_replica(Request& request, const Route& route) {
  auto own = co_await route.handler(request);
  std::set<std::string> others;
  for (const auto& shard : cluster::shard_statuses(*request.database)) {
    for (const auto& replica : shard.replicas) others.insert(replica.node);
  }
  others.erase(request.node.name());
  std::string failures;
  for (const auto& node : others) {
    try {
      auto asking = forward(request, node, {});
      const auto other = co_await asking;
      const auto reason = without_line_break(other.body)["reason"];
      if (other.status >= 400) throw Error::unavailable(reason.is_string() ? reason.as_string() : "");
    } catch (const Error& error) {
      failures += " Not on " + node + ": " + error.reason();
    }
  }
  if (!failures.empty()) throw Error::unavailable("This was begun on some nodes only. Send it again." + failures);
  co_return own;
}

Task<Response> place_and_handle(Request& request, const Route& route) {
  if (lacks_designs(request, route)) {
    co_await request.call.offload([&](Budget& budget) { request.database->design_catalog().refresh(budget); });
  }
  const bool is_forwarded = request.exchange.peer().is_forwarded;
  if (route.place == Place::every_node && !is_forwarded) {
    auto asking = request.database ? act_on_every_replica(request, route) : list_from_every_node(request, route);
    co_return co_await asking;
  }
  auto node = request.node.name();
  if (route.place == Place::leader) node = leader_name(request.node.cluster().context());
  if (route.place == Place::named_node && !request.names_this_node()) node = request.arguments.front();
  if (is_forwarded || node == request.node.name()) co_return co_await route.handler(request);
  auto body = co_await request.text_body();
  auto asking = forward(request, node, std::move(body));
  co_return co_await asking;
}

}  // namespace

void require_lease_for(const Request& request, const Route* route) {
  const bool is_own = route != nullptr && (route->place == Place::any_state ||
                                           (route->place == Place::named_node && request.names_this_node()));
  if (!is_own) request.node.cluster().require_lease();
}

Task<Response> handle_in_cluster(Request& request, const Route& route) {
  const bool is_plain = route.place == Place::here && !lacks_designs(request, route);
  return is_plain ? route.handler(request) : place_and_handle(request, route);
}

}  // namespace sectional
