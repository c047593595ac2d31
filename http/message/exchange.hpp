#pragma once

#include <atomic>
#include <string_view>
#include <utility>

#include "base/async/executor.hpp"
#include "http/message/message.hpp"

namespace sectional {

class MemoryClaim;

/// One request and its response on a connection. Only the connection's own thread uses it.
class Exchange {
 public:
  explicit Exchange(CancelFlag cancelled = std::make_shared<std::atomic<bool>>(false))
      : cancelled_(std::move(cancelled)) {}
  virtual ~Exchange() = default;

  virtual Executor& executor() = 0;
  virtual const Peer& peer() const = 0;
  /// Set when the work for this connection should stop.
  const std::atomic<bool>& cancelled() const { return *cancelled_; }
  void cancel() {
    *cancelled_ = true;
    if (on_cancel_) std::exchange(on_cancel_, nullptr)();
  }
  /// Sets what `cancel` does about work that cannot see the flag, since it is on another node. Null removes it.
  void on_cancel(std::function<void()> action) { on_cancel_ = std::move(action); }
  /// Declares that the request changes nothing, so that its work may be cancelled if its client leaves.
  void mark_read_only() { is_read_only_ = true; }
  bool is_read_only() const { return is_read_only_; }

  virtual const RequestHead& head() const = 0;
  /// The next part of the body, valid until the next call; empty at the end. The first call answers `Expect`.
  /// Throws `bad_request` if the body is malformed or cut short.
  virtual Task<std::string_view> read_body() = 0;
  /// How much of the body has been read.
  std::uint64_t body_bytes() const { return body_bytes_; }
  /// Sends the response, or for `HEAD` only its headers. Call it once. Rethrows what a streamed body throws.
  /// `memory` is the response's memory claim, which is resized to cover a stream's pieces.
  virtual Task<void> send(Response response, MemoryClaim& memory) = 0;

 protected:
  bool is_read_only_ = false;
  std::uint64_t body_bytes_ = 0;

 private:
  const CancelFlag cancelled_;
  std::function<void()> on_cancel_;
};

class Node;

/// Routes the exchange's request, runs its handler and sends the response. Throws if a streamed response breaks off.
Task<void> serve_exchange(Node& node, Exchange& exchange);

}  // namespace sectional
