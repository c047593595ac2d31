#pragma once

#include <string>

#include "http/message/exchange.hpp"
#include "http/message/gzipper.hpp"
#include "http/transport/request_parser.hpp"
#include "http/transport/transport.hpp"

namespace sectional {

/// HTTP/1.1 on one transport: keep-alive, pipelining, chunked bodies both ways, `Expect` and `HEAD`.
class Connection final : public Exchange {
 public:
  Connection(Node& node, Transport& transport) : node_(node), transport_(transport) {}

  /// Serves requests until the connection ends. It does not throw.
  Task<void> serve();

  /// Whether the connection is between requests.
  bool is_idle() const { return !busy_; }
  bool has_answered() const { return has_answered_; }
  /// Makes the connection end after the request in progress, or if it is idle, after the next.
  void close_after_request() { closing_ = true; }
  /// Cancels the work of the request in progress, and makes the connection end after it.
  void cancel_and_close() {
    close_after_request();
    cancel();
  }
  /// Makes the connection reject its first request with 503, and then end.
  void reject() { rejected_ = true; }

  bool awaits_head() const { return !parser_.has_head(); }

 private:
  Executor& executor() override { return transport_.executor(); }
  const Peer& peer() const override { return transport_.peer(); }
  const RequestHead& head() const override { return parser_.head(); }
  Task<std::string_view> read_body() override;
  Task<void> send(Response response, MemoryClaim& memory) override;

  Task<bool> read_head();
  Task<bool> read_more();
  bool parse_some();
  void skip_buffered_body();
  std::string head_of(const Response& response, bool chunked) const;
  /// Sends a streamed body. False if the connection ended before all of it was sent.
  Task<bool> send_pieces(Response& response, bool chunked, Gzipper& gzipper, MemoryClaim& memory);
  /// Replaces a piece of the body by its compressed form, and lets other connections run meanwhile if it is large.
  Task<void> compress(Gzipper& gzipper, std::string& piece, bool is_last);
  Task<void> linger();

  Node& node_;
  Transport& transport_;
  RequestParser parser_;
  std::string input_;
  /// The range of `input_` that has been read but not yet parsed.
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool owes_continue_ = false;
  bool malformed_ = false;
  bool busy_ = false;
  bool has_answered_ = false;
  bool rejected_ = false;
  bool closing_ = false;
};

}  // namespace sectional
