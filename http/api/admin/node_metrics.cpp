#include "http/metrics/reports.hpp"
#include "http/routing/handlers.hpp"

namespace sectional::handlers {
namespace {

/// Runs `read(node, budget)` on the pool. Throws `not_found` unless the path names this node.
template <class Read>
Task<std::string> read_node(Request& request, Read read) {
  request.require_this_node();
  return request.call.offload([&node = request.node, read](Budget& budget) { return read(node, budget); });
}

}  // namespace

Task<Response> node_prometheus(Request& request) {
  Response response;
  response.body = co_await read_node(request, metrics::scrape);
  response.content_type = "text/plain; version=0.0.4; charset=utf-8";
  co_return response;
}

Task<Response> node_stats(Request& request) {
  const auto all =
      co_await read_node(request, [](Node& node, Budget& /*budget*/) { return metrics::couchdb_stats(node); });
  JsonView part(all);
  for (const auto name : std::span(request.arguments).subspan(1)) part = part[name];
  // As in CouchDB, an unknown statistic is no error.
  co_return Response::of_json(std::string(part ? part.text() : "null"));
}

Task<Response> node_system(Request& request) {
  auto json = co_await read_node(request, [](Node& node, Budget& /*budget*/) { return metrics::couchdb_system(node); });
  co_return Response::of_json(std::move(json));
}

}  // namespace sectional::handlers
