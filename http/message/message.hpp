#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/async/task.hpp"
#include "server/rights/author.hpp"

namespace sectional {

/// The other end of a connection.
struct Peer {
  std::string address;
  /// Whether the connection is TLS.
  bool secure = false;
  /// Set only for the replicator and for a forwarded request: the user whose rights it has.
  std::optional<UserContext> user;
  /// Whether another node has passed the request on. That node adds the headers that every response has.
  bool is_forwarded = false;
};

inline constexpr std::string_view kFormType = "application/x-www-form-urlencoded";

/// A request's line and headers.
struct RequestHead {
  std::string method;
  std::string target;
  /// Names are in lower case.
  std::vector<std::pair<std::string, std::string>> headers;
  /// Unset for a chunked body.
  std::optional<std::uint64_t> content_length;

  /// The value of the first header with this name, or empty if there is none.
  std::string_view header(std::string_view lower_case_name) const;
  /// `Content-Type` in lower case, without its parameters.
  std::string media_type() const;
  /// Whether the header's value contains the word, ignoring case.
  bool header_has(std::string_view lower_case_name, std::string_view lower_case_word) const;
};

/// Appends a header line. Bytes outside printable ASCII are percent-encoded, so users' text cannot inject a header.
void put_header(std::string& out, std::string_view name, std::string_view value);

/// The rest of a response's body, produced as the client takes it.
class BodyStream {
 public:
  virtual ~BodyStream() = default;
  /// Appends the next piece. False once that was the last. If it throws, the connection is cut short of the body's
  /// end, so that the client cannot mistake a part for the whole.
  virtual Task<bool> produce(std::string& out) = 0;
};

/// A streamed body that may wait a long time for data, such as a live feed. The connection watches for the client to
/// hang up meanwhile, a cost that other responses do not pay.
class WaitingStream : public BodyStream {
 public:
  /// Called when the client has closed the connection, or only its sending half: the server cannot tell which.
  /// The stream should send what it has, and then end cleanly instead of waiting.
  virtual void stop_waiting() = 0;
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  /// Whole lines, each ending in CRLF.
  std::string headers;
  /// The remainder of a streamed body. When set, `body` is only the first piece.
  std::unique_ptr<BodyStream> rest;
  /// The total length of a streamed body, if it is known in advance, or of one that a `HEAD` has not read.
  std::optional<std::uint64_t> length;
  /// If set, it is told the size of each piece after the first, before that is compressed or sent.
  std::function<void(std::size_t)> on_piece;
  /// Whether the body must be sent as it is, and whether the connection is to gzip it.
  bool stays_plain = false;
  bool is_gzipped = false;

  /// A JSON response, with the trailing line break that CouchDB sends.
  static Response of_json(std::string json, int status = 200);
  /// `{"ok":true}`.
  static Response ok(int status = 200);

  void add_header(std::string_view name, std::string_view value) { put_header(headers, name, value); }
  /// `tag` is the entity tag without its quotes.
  void add_etag(std::string_view tag) { add_header("ETag", '"' + std::string(tag) + '"'); }
};

}  // namespace sectional
