#include "http/middleware/in_cluster.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/json/json_writer.hpp"
#include "http/message/errors.hpp"
#include "http/middleware/query_description.hpp"
#include "http/request/forwarding.hpp"
#include "server/catalog/database.hpp"
#include "server/cluster/administration.hpp"
#include "server/cluster/cluster.hpp"

namespace sectional {
namespace {

/// The header in which a primary gives the `query_details` of a slow query to the node that logs it. It is the last.
constexpr std::string_view kDetailsHeader = "X-Sectional-Query: ";

/// Whether the route needs newer design documents than this node has. Document routes need none, so that a document can
/// be read while a design document's shard is down. The write path loads the design documents itself, whatever the
/// route.
bool lacks_designs(const Request& request, const Route& route) {
  return request.database && route.access != Access::server_admin && route.subject == Subject::other &&
         request.database->design_catalog().is_stale();
}

/// Runs the request on every node, and concatenates the JSON arrays that they return. A node that is down is left out.
Task<Response> list_from_every_node(Request& request, const Route& route) {
  auto own = co_await route.handler(request);
  const auto others = co_await list_from_others(request);
  std::string joined;
  JsonWriter json(joined);
  json.begin_array();
  for (const auto element : json_of(own).elements()) json.value(element);
  for (const auto& element : others) json.value(JsonView(element));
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
      const auto reason = json_of(other)["reason"];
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
  if (route.place == Place::named_node && !request.names_this_node()) node = request.arguments.front();
  if (is_forwarded || node == request.node.name()) co_return co_await route.handler(request);
  auto body = co_await request.text_body();
  auto asking = forward(request, node, std::move(body));
  co_return co_await asking;
}

/// Has a shard's primary answer a read whole, which costs far less than fetching its rows. If it cannot, this node
/// reads the shard as it would for any other request, and so waits through a failover.
Task<Response> read_at_primary(Request& request, const Route& route, std::string primary) {
  const auto started = Clock::now();
  std::string body;
  if (request.head.method == "POST") body = co_await request.keep_body();
  std::optional<Response> response;
  try {
    // A primary that runs has answered by then, if only with a timeout.
    const auto patience =
        std::chrono::seconds(request.settings.lease_s()) + (request.scope ? request.time_limit() : Clock::duration());
    auto asking = forward(request, primary, std::move(body), Clock::now() + patience);
    response = co_await asking;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
  }
  request.reset_deadline();
  // A primary that took long to refuse has already waited for the shard.
  const bool was_quick = Clock::now() - started < std::chrono::seconds(1);
  if (!response || (response->status == 503 && was_quick) || response->status == kMisdirected) {
    auto handling = place_and_handle(request, route);
    co_return co_await handling;
  }
  if (const auto at = response->headers.rfind(kDetailsHeader);
      at == 0 || (at != std::string::npos && response->headers[at - 1] == '\n')) {
    const auto start = at + kDetailsHeader.size();
    request.remote_details = response->headers.substr(start, response->headers.find('\r', start) - start);
    response->headers.erase(at);
  }
  // The log of slow queries shows the shape of the body.
  const bool is_slow = Clock::now() - started > std::chrono::milliseconds(request.settings.slow_query_ms());
  if (is_slow && request.head.method == "POST" && response->status / 100 != 4) co_await request.json_body();
  co_return std::move(*response);
}

/// An answer that is long enough to be streamed is left to the node that has the client.
Task<Response> read_for_other_node(Request& request, const Route& route) {
  const auto started = Clock::now();
  Response response;
  try {
    auto handling = place_and_handle(request, route);
    response = co_await handling;
  } catch (const Error& error) {
    if (error.cause() != ErrorCause::time_limit) throw;
    response = error_response(error);
  }
  if (response.rest) co_return misdirected();
  // The asking node's time includes the network's, so half the limit is enough to tell it more.
  const std::chrono::microseconds half_limit(500 * request.settings.slow_query_ms());
  if (route.subject != Subject::document && half_limit.count() > 0 && Clock::now() - started > half_limit)
    response.headers.append(kDetailsHeader).append(query_details(request)).append("\r\n");
  co_return response;
}

}  // namespace

bool is_read_for_other_node(const Request& request, const Route* route) {
  return route != nullptr && route->place == Place::primary && request.exchange.peer().is_forwarded;
}

void require_lease_for(const Request& request, const Route* route) {
  const bool is_own = route != nullptr && (route->place == Place::any_state ||
                                           (route->place == Place::named_node && request.names_this_node()));
  if (!is_own) request.node.cluster().require_lease();
}

Task<Response> handle_in_cluster(Request& request, const Route& route) {
  if (is_read_for_other_node(request, &route)) return read_for_other_node(request, route);
  // A forwarded `HEAD` would bring back the whole document.
  const bool is_document = route.subject == Subject::document;
  if (route.place == Place::primary && (is_document ? request.head.method != "HEAD" : request.scope.has_value())) {
    auto primary =
        cluster::remote_primary(*request.database, request.scope ? request.scope->text() : request.arguments.front());
    if (primary) return read_at_primary(request, route, std::move(*primary));
  }
  const bool is_plain = (route.place == Place::here || route.place == Place::primary) && !lacks_designs(request, route);
  return is_plain ? route.handler(request) : place_and_handle(request, route);
}

}  // namespace sectional
