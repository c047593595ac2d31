#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/time_source.hpp"
#include "server/replication_spec/endpoint.hpp"
#include "server/replicator/peer/iam_token.hpp"

namespace sectional::replicator {

/// Sends requests to one endpoint's server, with its login, redirects within the origin, and retries after a transient
/// failure. A login becomes a cookie where the server gives one, and otherwise goes with every request.
/// One thread uses it, and the endpoint must outlive it.
class PeerSession {
 public:
  struct Options {
    HttpClient::Options connection;
    const TimeSource& time;
    /// How often a request is retried. A 429 uses up no retry: the session waits, and spaces out its later requests.
    std::uint64_t retries = 0;
    /// Called before each try. What it throws ends the request.
    std::function<void()> before_try;
    /// Where an endpoint's IAM key is exchanged for a token.
    std::string iam_token_url;
  };

  PeerSession(const Endpoint& endpoint, Options options, const std::stop_token& stop);

  /// JSON is sent and asked for unless the request's headers say otherwise. Once the tries are used up it returns the
  /// last reply, or throws if there was none. Throws `Stopped`.
  /// `check_body` is called after a 200. If it throws `unavailable`, that counts as a failure of the network.
  HttpReply send(const HttpRequest& request, const std::function<void()>& check_body = {});

  /// The error for a reply that the caller cannot use.
  Error failure(const HttpRequest& request, const HttpReply& reply) const;
  /// What a peer said, made fit for a log, and without any credentials that it echoed.
  std::string redact(std::string text) const;

 private:
  std::optional<HttpReply> try_once(const HttpRequest& request, const std::function<void()>& check_body, bool is_last);
  HttpReply send_logged_in(const HttpRequest& request);
  HttpReply send_with_token(IamToken& token, const HttpRequest& request);
  HttpReply send_following_redirects(HttpRequest request);
  HttpReply log_in();
  void keep_cookie(const HttpReply& reply);
  Headers credentials() const;

  const Endpoint& endpoint_;
  HttpClient client_;
  std::optional<IamToken> token_;
  const TimeSource& time_;
  const std::uint64_t retries_;
  const std::function<void()> before_try_;
  const std::stop_token stop_;
  /// The pause before each request. A 429 lengthens it, and every other reply shortens it.
  std::chrono::milliseconds spacing_{};
  /// `AuthSession=…`, or empty.
  std::string cookie_;
  Deadline next_login_ = Deadline::min();
};

}  // namespace sectional::replicator
