#include <set>

#include "http/api/common/query_response.hpp"
#include "http/api/common/view_options.hpp"
#include "http/api/queries/view_route.hpp"
#include "http/request/partition_option.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"

namespace sectional::handlers {
namespace {

/// `update=lazy` does not wait for the index, but spares it the indexer's batching delay.
void hurry_if_lazy(const Request& request, const Options& options) {
  if (options.text({"update"}) != "lazy" && options.text({"stale"}) != "update_after") return;
  const auto designs = request.database->designs();
  const auto index = designs->at(request.arguments.at(0)).view(request.arguments.at(1)).definition->id();
  const auto nobody = std::make_shared<IndexCallback>([](const std::optional<Error>& /*error*/) {});
  for (const auto& shard : request.database->shards(request.scope)) {
    shard->await_index(index, request.database->arrival(), nobody);
  }
}

Task<Response> single_query(Request& request, Listing listing) {
  JsonView body;
  if (request.head.method == "POST") {
    request.require_json_content_type();
    body = co_await request.json_body();
  }
  const auto options = request.options(body);
  if (body && options.text({"queries"})) {
    throw Error::bad_request("The `queries` parameter is no longer supported at this endpoint");
  }
  take_partition_option(request, body);
  const OpenQuery open = [&](QuerySource& source) {
    source.budget().spend(body.text().size() / 8);
    if (body) check_body_options(request, view, body);
    return ViewRoute(request, listing, source).open(parse_view_query(options));
  };
  auto response = co_await respond_with_query(request, open);
  if (listing == Listing::view) hurry_if_lazy(request, options);
  co_return response;
}

/// Checks the option names of each query, and returns the distinct scopes of the queries.
std::set<Scope> scopes_of(const Request& request, JsonView queries, Budget& budget) {
  std::set<Scope> scopes;
  for (const auto query : queries.elements()) {
    budget.spend(1 + query.text().size() / 8);
    check_body_options(request, view, query);
    scopes.insert(scope_named_by(request, query));
  }
  return scopes;
}

Task<Response> many_queries(Request& request, Listing listing) {
  const auto body = co_await request.json_object_body();
  check_body_options(request, view_queries, body);
  const auto queries = body["queries"];
  if (!queries.is_array()) throw Error::bad_request("POST body must include `queries` parameter, an array.");
  take_partition_option(request, body);
  const auto scopes =
      co_await request.call.attempt([&](Budget& budget) { return scopes_of(request, queries, budget); });
  if (scopes.size() == 1) enter_scope(request, *scopes.begin());
  for (const auto& scope : scopes) {
    if (scope && !request.scope) request.database->traffic().record(scope->text());
  }
  const OpenQuery open = [&](QuerySource& source) { return open_many_queries(request, listing, source, queries); };
  co_return co_await respond_with_query(request, open);
}

}  // namespace

Task<Response> all_docs(Request& request) {
  return single_query(request, Listing::all_docs);
}

Task<Response> all_docs_queries(Request& request) {
  return many_queries(request, Listing::all_docs);
}

Task<Response> design_docs(Request& request) {
  return single_query(request, Listing::design_docs);
}

Task<Response> design_docs_queries(Request& request) {
  return many_queries(request, Listing::design_docs);
}

Task<Response> local_docs(Request& request) {
  return single_query(request, Listing::local_docs);
}

Task<Response> local_docs_queries(Request& request) {
  return many_queries(request, Listing::local_docs);
}

Task<Response> view(Request& request) {
  return single_query(request, Listing::view);
}

Task<Response> view_queries(Request& request) {
  return many_queries(request, Listing::view);
}

}  // namespace sectional::handlers
