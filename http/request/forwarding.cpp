#include "http/request/forwarding.hpp"

#include <algorithm>

#include "base/async/waits.hpp"
#include "base/on_exit.hpp"
#include "base/text.hpp"
#include "config/settings.hpp"
#include "server/cluster/administration.hpp"
#include "server/cluster/cluster.hpp"
#include "server/node.hpp"

namespace sectional {
namespace {

/// The request headers on which an answer can depend, once its caller is known and its body is unzipped.
constexpr std::array kForwardedHeaders{"accept",   "content-type",  "host",
                                       "if-match", "if-none-match", "x-forwarded-proto"};

constexpr std::chrono::milliseconds kRetryDelay{100};
constexpr std::chrono::seconds kLongestListing{15};
/// How long a role may take to pass on, once the lease of its last holder has run out.
constexpr std::chrono::seconds kLongestTakeOver{4};

cluster::ForwardedRequest as_forwarded(const Request& request, std::string body) {
  const auto& head = request.head;
  const auto& peer = request.exchange.peer();
  cluster::ForwardedRequest forwarded{head.method == "HEAD" ? "GET" : head.method,
                                      head.target,
                                      {},
                                      std::move(body),
                                      request.author.user,
                                      peer.address,
                                      peer.secure};
  for (const auto& [name, value] : head.headers) {
    if (std::ranges::count(kForwardedHeaders, name) == 0) continue;
    const auto [kept, is_first] = forwarded.headers.emplace(name, value);
    // These are lists, which may come in several lines.
    if (!is_first && name.starts_with("if-")) kept->second.append(", ").append(value);
  }
  return forwarded;
}

Task<Response> send_to(Request& request, std::string node, cluster::ForwardedRequest forwarded, Deadline deadline) {
  Pending<cluster::Forwarded> answer(request.call.home());
  forward_request(request.node.cluster().context(), node, std::move(forwarded), deadline,
                  [deliver = answer.deliver()](cluster::Forwarded outcome) {
                    deliver.result_of([&] { return std::move(outcome); });
                  });
  auto outcome = co_await answer;
  if (const auto* error = std::get_if<Error>(&outcome)) throw *error;
  auto& response = std::get<cluster::ForwardedResponse>(outcome);
  co_return Response{response.status, std::move(response.body), std::move(response.content_type),
                     std::move(response.headers)};
}

Task<std::vector<std::string>> list_from_all(Request& request, cluster::ForwardedRequest forwarded) {
  std::vector<std::string> elements;
  const auto nodes = node_statuses(request.node.cluster().context());
  for (const auto& node : nodes) {
    if (!node.is_live || node.name == request.node.name()) continue;
    try {
      auto asking = send_to(request, node.name, forwarded, Clock::now() + kLongestListing);
      const auto other = co_await asking;
      if (other.status == 503 || other.status == 404) continue;
      if (other.status != 200)
        throw Error::internal("unknown_error", "The node " + node.name + " has answered " + excerpt(other.body));
      for (const auto element : json_of(other).elements()) elements.emplace_back(element.text());
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
    }
  }
  co_return elements;
}

}  // namespace

Task<Response> forward(Request& request, std::string node, std::string body, Deadline deadline) {
  auto forwarded = as_forwarded(request, std::move(body));
  auto& exchange = request.exchange;
  if (exchange.is_read_only()) exchange.on_cancel(make_cancellable(request.node.cluster().context(), node, forwarded));
  const OnExit leave([&] { exchange.on_cancel(nullptr); });
  auto asking = send_to(request, std::move(node), std::move(forwarded), deadline);
  co_return co_await asking;
}

JsonView json_of(const Response& response) {
  return JsonView(std::string_view(response.body).substr(0, response.body.find_last_not_of('\n') + 1));
}

Task<std::vector<std::string>> list_from_others(Request& request) {
  return list_from_all(request, as_forwarded(request, {}));
}

Task<std::vector<std::string>> list_from_others(Request& request, std::string target) {
  return list_from_all(request,
                       {.method = "GET", .target = std::move(target), .user = {request.node.name(), {"_admin"}}});
}

Response misdirected() {
  return Response::of_json(R"({"error":"misdirected","reason":"Another node has to answer this."})", kMisdirected);
}

Task<Response> ask_holder(Request& request, const Role& role) {
  if (request.exchange.peer().is_forwarded) co_return co_await role.answer_here();
  const auto body = co_await request.keep_body();
  for (std::optional<Deadline> give_up;;) {
    const auto node = co_await role.holder();
    std::optional<Response> response;
    std::optional<Error> failure;
    try {
      auto asking = node == request.node.name() ? role.answer_here() : forward(request, node, std::string(body));
      response = co_await asking;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
      failure = error;
    }
    const auto cause = failure ? failure->cause() : ErrorCause::unspecified;
    bool tries_again = response ? response->status == kMisdirected : cause == ErrorCause::source_lost;
    if (role.is_repeatable && !tries_again && (failure || response->status == 503)) {
      const auto successor = co_await role.holder();
      tries_again = cause == ErrorCause::outcome_unknown || successor != node;
    }
    if (!tries_again && failure) throw Error(*failure);
    if (!tries_again) co_return std::move(*response);
    if (!give_up) give_up = Clock::now() + std::chrono::seconds(request.settings.lease_s()) + kLongestTakeOver;
    if (Clock::now() >= *give_up) throw failure.value_or(Error::unavailable("The jobs are passing to another node."));
    co_await sleep_until(request.call.home(), Clock::now() + kRetryDelay);
  }
}

}  // namespace sectional
