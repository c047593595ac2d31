#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "cli/common/commands.hpp"
#include "net/http_client.hpp"
#include "server/replication_spec/endpoint.hpp"

namespace sectional {

/// One database on a server, as `--url` and `--db` name it. It need not exist. For one thread.
///
/// A target is relative to the database: `""`, `"?partitioned=true"`, `"/_bulk_docs"`. Errors never show the login.
class Remote {
 public:
  /// Throws if the URL or the name is malformed. Connects at the first request.
  explicit Remote(const DatabaseOptions& options);

  /// The database's URL, without the login.
  const std::string& label() const { return label_; }

  /// What another kind of client needs to reach the same database.
  const replicator::Endpoint& endpoint() const { return endpoint_; }
  const HttpClient::Options& connection() const { return connection_; }

  /// Adds the login, and JSON as the `accept` and `content-type` where the request names none. Retries a few times,
  /// with backoff, after a 429 or a 503. Returns a reply of any status, and throws if no reply comes.
  HttpReply send(HttpRequest request);

  /// The same for a target that is relative to the server.
  HttpReply send_to_server(const HttpRequest& request);
  /// `send_to_server` without the retries.
  HttpReply send_to_server_once(HttpRequest request);
  /// The server's URL, without the login.
  std::string server_label() const { return label_.substr(0, label_.rfind('/')); }

  /// The body of a successful reply, ready for `JsonView`. Throws `failure(reply)` for any other reply.
  std::string json_of(const HttpReply& reply) const;
  /// `send`, then `json_of`.
  std::string json(std::string method, std::string target, std::string_view body = {});

  /// Turns an unsuccessful reply into an error with a sentence for the user. Its `name()` is the reply's `error`.
  Error failure(const HttpReply& reply) const;
  /// Whether a reply is an error in CouchDB's JSON, and not that of a proxy or another kind of server.
  static bool is_database_error(const HttpReply& reply);

 private:
  replicator::Endpoint endpoint_;
  std::string label_;
  std::string url_flag_;
  HttpClient::Options connection_;
  HttpClient client_;
};

/// Formats the `error` and `reason` members of a server's answer as `error: reason`.
std::string describe_refusal(JsonView refusal);

}  // namespace sectional
