#include "http/message/errors.hpp"
#include "http/middleware/admission.hpp"
#include "http/middleware/auditing.hpp"
#include "http/middleware/authentication.hpp"
#include "http/middleware/authorisation.hpp"
#include "http/middleware/compression.hpp"
#include "http/middleware/cors.hpp"
#include "http/middleware/in_cluster.hpp"
#include "http/middleware/metering.hpp"
#include "http/middleware/request_report.hpp"
#include "http/request/partition_option.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"
#include "http/routing/router.hpp"
#include "model/not_found.hpp"
#include "server/catalog/catalog.hpp"

namespace sectional {
namespace {

/// Of the audit log's database, an admin may only see and move the shard, and restore rows from a backup.
bool is_open_for_audit_log(const Route* route) {
  return route != nullptr && (route->subject == Subject::shard_map || route->handler == handlers::copies ||
                              route->handler == handlers::restore);
}

void open_scope(Request& request, const RouteMatch& match) {
  if (match.database->starts_with('_') && !is_system_database(*match.database)) {
    throw Error::not_found("There is no such route. /_openapi.json lists them.");
  }
  if (*match.database == kAuditDatabase && !is_open_for_audit_log(match.route)) throw no_such_database();
  request.database = request.node.catalog().at(*match.database);
  if (!match.partition) return;
  request.author.scope = request.scope = PartitionKey::parse(*match.partition);
  if (!request.database->partitioned()) throw Error::bad_request("database is not partitioned");
}

/// The dashboard has its own login form, so its requests must not trigger the browser's.
bool is_from_dashboard(const RequestHead& head) {
  return head.header("referer").find("/_utils/") != std::string_view::npos;
}

void add_access_headers(const Request& request, Response& response) {
  if (!request.cookie.empty()) response.add_header("Set-Cookie", request.cookie);
  // Challenge only where a login is required, or a browser would show its login box over every application's own.
  if (response.status == 401 && !request.author.user.name && requires_login(request.settings) &&
      !is_from_dashboard(request.head)) {
    response.add_header("WWW-Authenticate", R"(Basic realm="server")");
  }
  add_cors_headers(request, response);
}

Task<Response> route(Request& request, RouteMatch& match, RequestReport& report) {
  if (auto response = answer_preflight(request)) co_return std::move(*response);
  request.target = Target::parse(request.head.target, request.settings.plus_is_space.is("true"));
  match = match_route(request.head.method, request.target.segments);
  report.routed(match);
  require_lease_for(request, match.route);
  request.reset_deadline();
  // The dashboard holds the login page, so it must load whatever the settings or a stale login in the browser.
  if (match.route == nullptr || match.route->handler != handlers::dashboard) {
    co_await authenticate(request);
    refuse_forged_request(request);
    authorise_on_server(request, match);
  }

  if (match.route == nullptr && match.allowed.empty()) throw Error::not_found("missing");
  if (match.database && (match.route == nullptr || match.route->handler != handlers::create_database)) {
    open_scope(request, match);
    if (depends_on_partition_list(request, match)) {
      co_await request.keep_body();
      const auto body = co_await request.json_body();
      request.partitions = partitions_listed_in(request, body);
    }
    authorise_in_database(request, match);
  }
  if (match.route == nullptr) {
    auto response =
        error_response({ErrorKind::method_not_allowed, "method_not_allowed", "Only " + match.allowed + " allowed"});
    response.add_header("Allow", match.allowed);
    co_return response;
  }
  admit(request, *match.route);
  check_query_options(request, match.route->handler);
  if (request.scope) request.reset_deadline();
  request.arguments = std::move(match.arguments);
  if (request.scope && match.route->subject != Subject::usage) request.name_partition(*request.scope);
  if (match.route->subject == Subject::document) request.name_document(request.arguments.front());
  if (!request.named.empty()) co_await admit_partitions(request);
  auto handling = handle_in_cluster(request, *match.route);
  co_return co_await handling;
}

}  // namespace

Task<void> serve_exchange(Node& node, Exchange& exchange) {
  Request request(node, exchange);
  RequestReport report(request);
  request.log_id = report.id();
  MemoryClaim answer_memory(node.memory(), nullptr);
  RouteMatch match;
  Response response;
  try {
    response = co_await route(request, match, report);
    claim_for_answer(request, response, answer_memory);
  } catch (const std::exception& thrown) {
    const auto error = as_error(thrown);
    response = error_response(error);
    report.failed(error);
  }
  if (needs_audit(request, match)) co_await audit(request, match, response.status);
  count_usage(request, response);
  choose_encoding(request, response);
  if (!exchange.peer().is_forwarded) {
    response.add_header("X-Couch-Request-ID", report.id());
    add_access_headers(request, response);
  }
  if (!response.rest) request.running.reset();
  report.answered(response);

  try {
    auto sending = exchange.send(std::move(response), answer_memory);
    co_await sending;
  } catch (const std::exception& thrown) {
    report.aborted(thrown);
    throw;
  }
  report.sent();
}

}  // namespace sectional
