#include "server/cluster/service/forwarder.hpp"

#include "base/async/stop.hpp"
#include "net/http_client.hpp"

namespace sectional::cluster {
namespace {

/// A replication holds its thread until it ends.
constexpr std::size_t kMostThreads = 256;
constexpr std::size_t kMostQueued = 1024;
constexpr std::chrono::hours kLongestSilence{24 * 365};

}  // namespace

void Forwarder::start(ServeLocally serve_locally) {
  const std::lock_guard lock(mutex_);
  serve_locally_ = std::move(serve_locally);
  pool_ = std::make_unique<ThreadPool>(kMostThreads, kMostQueued);
}

void Forwarder::stop() {
  stop_.request_stop();
  std::unique_lock lock(mutex_);
  const auto pool = std::move(pool_);
  lock.unlock();
}

ForwardedResponse Forwarder::ask_own_server(const ForwardedRequest& request) const {
  HttpClient client({.origin = "http://localhost",
                     .silence_limit = kLongestSilence,
                     .serve_locally = [&](int socket) { serve_locally_(socket, request.user); }},
                    stop_.get_token());
  auto reply = client.send(
      {request.method, request.target, request.body, {{"host", request.host}, {"content-type", request.content_type}}});
  return {reply.status, std::string(reply.header("content-type")), std::move(reply.body)};
}

void Forwarder::serve(const ForwardedRequest& request, const OnReply& on_reply) {
  const auto job = [this, request, on_reply] {
    try {
      on_reply({Answer(ask_own_server(request))});
    } catch (const Stopped&) {
      on_reply({Error::stopping()});
    } catch (const std::exception& thrown) {
      on_reply({as_error(thrown)});
    }
  };
  const std::lock_guard lock(mutex_);
  if (!pool_) throw Refusal{"It is starting or stopping."};
  if (!pool_->try_post(job, tenant_named(request.target.substr(0, request.target.find_first_of("/?", 1))))) {
    throw Error::overloaded();
  }
}

}  // namespace sectional::cluster
