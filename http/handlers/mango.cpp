#include "http/handlers/handlers.hpp"
#include "http/json_response.hpp"
#include "http/query_response.hpp"
#include "query/mango/explain.hpp"
#include "query/mango/find.hpp"

namespace sectional::handlers {
namespace {

/// Reads the body, and moves the request to the partition that it may name.
Task<JsonView> query_body(Request& request) {
  const auto body = co_await request.json_object_body();
  const bool was_global = !request.scope;
  request.scope = mango::scope_of(body, request.scope, request.database->partitioned());
  if (was_global && request.scope) request.restart_clock();
  co_return body;
}

mango::FindRequest parse_find(const Request& request, JsonView body, Budget& budget) {
  budget.spend_bytes(body.text().size());
  return mango::FindRequest::parse(
      body, {request.database->partitioned(), request.scope, request.settings.max_partition_find_rows()}, budget);
}

}  // namespace

Task<Response> find(Request& request) {
  const auto body = co_await query_body(request);
  const OpenQuery open = [&](QuerySource& source) {
    auto query = parse_find(request, body, source.budget());
    source.wait_for_indexes(query.update);
    return mango::find(std::move(query), source.database().designs(), source, source, source.budget());
  };
  co_return co_await respond_with_query(request, open);
}

Task<Response> explain(Request& request) {
  const auto body = co_await query_body(request);
  const auto write = [&](JsonWriter& json, Budget& budget) {
    const auto& database = *request.database;
    mango::explain(json, database.name(), parse_find(request, body, budget), *database.designs(), budget);
  };
  co_return co_await respond_with_json(request, write);
}

}  // namespace sectional::handlers
