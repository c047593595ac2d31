#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sectional {

class Spool;
struct HttpReply;

/// Names are in lower case.
using Headers = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  std::string method;
  /// The path and the query, encoded.
  std::string target;
  std::string_view body;
  Headers headers;
  /// If set, the spool's contents are sent in place of `body`.
  const Spool* upload = nullptr;
  /// If set, it receives the body of a 200 piece by piece, with no limit on the size.
  std::function<void(std::string_view)> download;
  /// How much of a reply's body may be held in memory.
  std::size_t max_reply_bytes = std::size_t{64} << 20;
  /// If set, it receives the headers of a 200 before `download` receives the body. A caller that retries the request
  /// uses it to discard what an earlier try downloaded.
  std::function<void(const HttpReply&)> begin_download;
};

struct HttpReply {
  int status = 0;
  Headers headers;
  std::string body;
  /// The body passed `max_reply_bytes`, and was abandoned.
  bool too_large = false;

  bool ok() const { return status / 100 == 2; }
  /// The value of the first header with this lower-case name, or empty if there is none.
  std::string_view header(std::string_view name) const;
  /// The wait that `Retry-After` asks for, in seconds or as a date. Zero without that header.
  std::chrono::seconds retry_after() const;
};

/// Sends requests to one origin over a connection that is kept open. It follows no redirect, and takes no settings,
/// such as a proxy, from the environment. One thread uses it.
class HttpClient {
 public:
  struct Options {
    /// `scheme://host[:port]`.
    std::string origin;
    /// A request times out once no bytes have moved in either direction for this long.
    std::chrono::milliseconds idle_timeout{};
    bool verify_certificates = true;
    /// The file of the certificate authorities to trust. Empty for the system's.
    std::string ca_file;
    /// If set, the client connects to this process, and the function is given the server's end of each connection.
    /// `origin` is then only a name.
    std::function<void(int socket)> serve_locally;
    /// The client certificate and its key, for a peer that requires one.
    std::string certificate_file;
    std::string key_file;
    /// If set, requests are signed with AWS's Signature Version 4. These are `CURLOPT_AWS_SIGV4` and the keys. Each
    /// request needs an `x-amz-content-sha256` header, and its query must be sorted.
    std::string aws_scope;
    std::string aws_access_key;
    std::string aws_secret_key;
    /// The URL of an HTTP, HTTPS or SOCKS5 proxy, with its login if it needs one. Empty for none.
    std::string proxy;
    /// If set, the client connects to the `LocalSocket` of this name, and `origin` is only a name.
    std::string parent_socket;
  };

  HttpClient(Options options, std::stop_token stop);
  ~HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;

  /// Blocks until the whole reply is in. Throws `Stopped`, or an `Error` of the kind `unavailable` if a retry may help
  /// and `internal` if it will not.
  HttpReply send(const HttpRequest& request);

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Percent-encodes text for use as one segment of a path, or as one name or value of a query.
std::string url_encode(std::string_view text);

}  // namespace sectional
