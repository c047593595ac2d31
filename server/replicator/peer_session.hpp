#pragma once

#include <optional>
#include <string>

#include "model/budget.hpp"
#include "model/error.hpp"
#include "server/replicator/endpoint.hpp"

namespace sectional::replicator {

/// Requests to one endpoint's server, with its login, redirects within the origin, and further tries after a failure
/// that may pass. A login becomes a cookie where the server gives one, and otherwise goes with every request.
/// One thread uses it, and the endpoint must outlive it.
class PeerSession {
 public:
  PeerSession(const Endpoint& endpoint, HttpClient::Options options, std::uint64_t retries,
              const std::stop_token& stop);

  /// JSON is sent and asked for unless the request's headers say otherwise. Once the tries are used up it returns the
  /// last reply, or throws if there was none. Throws `Stopped`.
  HttpReply send(const HttpRequest& request);

  /// The error for a reply that the caller cannot use.
  Error failure(const HttpRequest& request, const HttpReply& reply) const;
  /// What a peer said, made fit for a log, and without any credentials that it echoed.
  std::string quote(std::string text) const;

 private:
  HttpReply send_logged_in(const HttpRequest& request);
  HttpReply send_following_redirects(HttpRequest request);
  void log_in();
  void keep_cookie(const HttpReply& reply);
  Headers credentials() const;

  const Endpoint& endpoint_;
  HttpClient client_;
  const std::uint64_t retries_;
  const std::stop_token stop_;
  /// `AuthSession=…`, or empty.
  std::string cookie_;
  Deadline next_login_ = Deadline::min();
};

}  // namespace sectional::replicator
