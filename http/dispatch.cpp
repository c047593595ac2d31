#include <spdlog/spdlog.h>

#include "http/admission.hpp"
#include "http/authentication.hpp"
#include "http/authorisation.hpp"
#include "http/cors.hpp"
#include "http/errors.hpp"
#include "http/handlers/handlers.hpp"
#include "http/router.hpp"
#include "model/bytes.hpp"
#include "model/crypto.hpp"
#include "model/text.hpp"
#include "server/catalog.hpp"

namespace sectional {
namespace {

/// Ten hexadecimal digits. Each thread counts on from a random start.
std::string next_request_id() {
  thread_local std::uint64_t next = ByteReader(random_bytes(8)).fixed64();
  std::string bytes;
  put_fixed64(bytes, next++);
  return to_hex(std::string_view(bytes).substr(3));
}

void open_scope(Request& request, const RouteMatch& match) {
  request.database = request.node.catalog().at(*match.database);
  if (!match.partition) return;
  request.author.scope = request.scope = PartitionKey::parse(*match.partition);
  if (!request.database->partitioned()) throw Error::bad_request("database is not partitioned");
}

void add_access_headers(const Request& request, Response& response) {
  if (!request.cookie.empty()) response.add_header("Set-Cookie", request.cookie);
  // Otherwise a browser would show its own login box over every application's.
  if (response.status == 401 && !request.author.user.name && requires_login(request.settings)) {
    response.add_header("WWW-Authenticate", R"(Basic realm="server")");
  }
  add_cors_headers(request, response);
}

Task<Response> route(Request& request) {
  if (auto response = answer_preflight(request)) co_return std::move(*response);
  request.target = Target::parse(request.head.target, request.settings.plus_is_space.is("true"));
  auto match = match_route(request.head.method, request.target.segments);
  request.restart_clock();
  co_await authenticate(request);
  authorise_on_server(request, match);

  if (match.route == nullptr && match.allowed.empty()) throw Error::not_found("missing");
  if (match.database && (match.route == nullptr || match.route->handler != handlers::create_database)) {
    open_scope(request, match);
    authorise_in_database(request, match);
  }
  if (match.route == nullptr) {
    auto response =
        error_response({ErrorKind::method_not_allowed, "method_not_allowed", "Only " + match.allowed + " allowed"});
    response.add_header("Allow", match.allowed);
    co_return response;
  }
  admit(request, *match.route);
  if (request.scope) request.restart_clock();
  request.arguments = std::move(match.arguments);
  if (request.scope) request.database->traffic().note(request.scope->text());
  if (match.route->pattern.starts_with("/{scope}/{name}")) request.note_traffic(request.arguments.front());
  co_return co_await match.route->handler(request);
}

/// The query string is left out, since it may hold users' data.
std::string describe(const RequestHead& head, std::string_view id) {
  const std::string_view target = head.target;
  return fmt::format("{} {} {}", id, excerpt(head.method), excerpt(target.substr(0, target.find('?')), 500));
}

}  // namespace

Task<void> serve_exchange(Node& node, Exchange& exchange) {
  const auto started = Clock::now();
  const auto id = next_request_id();
  Request request(node, exchange);
  MemoryClaim answer_memory(node.memory(), nullptr);
  Response response;
  try {
    response = co_await route(request);
    claim_for_answer(request, response, answer_memory);
  } catch (const std::exception& thrown) {
    const auto error = as_error(thrown);
    response = error_response(error);
    if (error.kind() == ErrorKind::internal) {
      spdlog::error("{} failed: {}: {}", describe(request.head, id), error.name(), excerpt(error.reason(), 1000));
    }
  }
  response.add_header("X-Couch-Request-ID", id);
  add_access_headers(request, response);

  const int status = response.status;
  try {
    auto sending = exchange.send(std::move(response), answer_memory);
    co_await sending;
  } catch (const std::exception& thrown) {
    spdlog::warn("{} broke off: {}", describe(request.head, id), excerpt(thrown.what(), 1000));
    throw;
  }
  if (spdlog::should_log(spdlog::level::debug)) {
    const std::chrono::duration<double, std::milli> took = Clock::now() - started;
    spdlog::debug("{} {} {:.2f} ms", describe(request.head, id), status, took.count());
  }
}

}  // namespace sectional
