#include "http/in_cluster.hpp"

#include "model/json_writer.hpp"
#include "server/cluster/cluster.hpp"
#include "server/database.hpp"

namespace sectional {
namespace {

using cluster::Cluster;

/// So that a document can be read while the shard of some design document is down.
bool uses_designs(const Request& request, const Route& route) {
  if (!request.database || route.access == Access::server_admin) return false;
  if (route.pattern.starts_with("/{scope}/{name}")) return route.access != Access::reader;
  return !route.pattern.starts_with("/{db}/_shards") && !route.pattern.starts_with("/{scope}/{local}");
}

Task<Response> forward(Request& request, const std::string& node, std::string body) {
  Pending<Cluster::Forwarded> answer(request.call.home());
  const auto& head = request.head;
  cluster::ForwardedRequest forwarded{
      head.method == "HEAD" ? "GET" : head.method, head.target,     std::string(head.header("host")),
      std::string(head.header("content-type")),    std::move(body), request.author.user};
  request.node.cluster()->forward(node, std::move(forwarded), [deliver = answer.deliver()](Cluster::Forwarded outcome) {
    deliver.result_of([&] { return std::move(outcome); });
  });
  auto outcome = co_await answer;
  if (const auto* error = std::get_if<Error>(&outcome)) throw *error;
  auto& response = std::get<cluster::ForwardedResponse>(outcome);
  co_return Response{response.status, std::move(response.body), std::move(response.content_type)};
}

JsonView without_line_break(const std::string& json) {
  return JsonView(std::string_view(json).substr(0, json.find_last_not_of('\n') + 1));
}

/// Answers that are arrays are joined. Otherwise this node's stands for all. A node that is down is left out.
Task<Response> handle_everywhere(Request& request, const Route& route) {
  auto own = co_await route.handler(request);
  std::string joined;
  JsonWriter json(joined);
  json.begin_array();
  for (const auto element : without_line_break(own.body).elements()) json.value(element);
  const auto nodes = request.node.cluster()->nodes();
  for (const auto& node : nodes) {
    if (!node.is_live || node.name == request.node.name()) continue;
    try {
      auto asking = forward(request, node.name, {});
      const auto other = co_await asking;
      for (const auto element : without_line_break(other.body).elements()) json.value(element);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
    }
  }
  json.end_array();
  if (own.body.starts_with('[')) own.body = joined + '\n';
  co_return own;
}

}  // namespace

void require_lease_for(const Request& request, const Route* route) {
  const bool is_own = route != nullptr && (route->place == Place::any_state ||
                                           (route->place == Place::named_node && request.names_this_node()));
  if (!is_own) request.node.cluster()->require_lease();
}

Task<Response> handle_in_cluster(Request& request, const Route& route) {
  if (uses_designs(request, route) && request.database->has_stale_designs()) {
    co_await request.call.offload([&](Budget& budget) { request.database->refresh_designs(budget); });
  }
  const bool is_forwarded = request.exchange.peer().user.has_value();
  if (route.place == Place::every_node && !is_forwarded) co_return co_await handle_everywhere(request, route);
  auto node = request.node.name();
  if (route.place == Place::leader) node = request.node.cluster()->leader();
  if (route.place == Place::named_node && !request.names_this_node()) node = request.arguments.front();
  if (is_forwarded || node == request.node.name()) co_return co_await route.handler(request);
  auto body = co_await request.text_body();
  auto asking = forward(request, node, std::move(body));
  co_return co_await asking;
}

}  // namespace sectional
