#include <cmath>

#include "base/json/json_writer.hpp"
#include "http/request/forwarding.hpp"
#include "http/routing/handlers.hpp"
#include "server/limits/running_queries.hpp"

namespace sectional::handlers {

Task<Response> active_queries(Request& request) {
  co_return Response::of_json(json_array([&](JsonWriter& json) {
    for (const auto& query : request.node.running_queries().list()) {
      const std::chrono::duration<double, std::milli> age = Clock::now() - query.started;
      json.begin_object().member("id", query.id).member("node", request.node.name());
      json.member("running_ms", std::round(age.count())).raw(query.description).end_object();
    }
  }));
}

Task<Response> stop_query(Request& request) {
  bool is_found = request.node.running_queries().stop(std::string(request.arguments.front()));
  // Another node asks for a list, which has an element if the query ran here.
  if (request.exchange.peer().is_forwarded) co_return Response::of_json(is_found ? "[true]" : "[]");
  if (!is_found) {
    const auto others = co_await list_from_others(request);
    is_found = !others.empty();
  }
  if (!is_found) throw Error::not_found("There is no such query. It may have ended.");
  co_return Response::ok();
}

}  // namespace sectional::handlers
