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
  /// If set, it is sent in place of `body`.
  const Spool* upload = nullptr;
  /// If set, the body of a 200 goes there, whatever its size.
  std::function<void(std::string_view)> download;
  /// How much of a reply's body may be held in memory.
  std::size_t max_reply_bytes = std::size_t{64} << 20;
  /// If set, it gets the headers of a 200 before `download` gets its body. A request that is sent again needs it, to
  /// drop what came before.
  std::function<void(const HttpReply&)> begin_download;
};

struct HttpReply {
  int status = 0;
  Headers headers;
  std::string body;
  /// The body passed `max_reply_bytes`, and was abandoned.
  bool too_large = false;

  bool ok() const { return status / 100 == 2; }
  /// The first of that name, or empty.
  std::string_view header(std::string_view name) const;
  /// The wait that `Retry-After` asks for, in seconds or as a date. Zero without one.
  std::chrono::seconds retry_after() const;
};

/// Requests to one origin over a connection that is kept open. It follows no redirect, and takes nothing from the
/// environment. One thread uses it.
class HttpClient {
 public:
  struct Options {
    /// `scheme://host[:port]`.
    std::string origin;
    /// How long the peer may neither send nor take anything.
    std::chrono::milliseconds silence_limit{};
    bool verify_certificates = true;
    /// Empty for the system's authorities.
    std::string authorities_file;
    /// If set, connections stay in this process, and it is given their other ends. The origin is then only a name.
    std::function<void(int socket)> serve_locally;
    /// For a peer that asks who is calling.
    std::string certificate_file;
    std::string key_file;
  };

  HttpClient(Options options, std::stop_token stop);
  ~HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;

  /// Blocks until the whole reply is in. Throws `Stopped`, or an `Error` of the kind `unavailable` where another try
  /// may help and `internal` where none will.
  HttpReply send(const HttpRequest& request);

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// As one segment of a path, or one name or value of a query.
std::string url_encode(std::string_view text);

}  // namespace sectional
