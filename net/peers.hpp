#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/budget.hpp"

namespace sectional {

struct Address {
  std::string host;
  std::uint16_t port = 0;

  auto operator<=>(const Address&) const = default;
};

/// Carries requests and replies between processes that share a key. A connection is TLS 1.3 with that key in place of
/// certificates, so each side knows that the other has it. All requests to one address share a connection.
///
/// Any thread may call it. Callbacks run on its single network thread, and must not block.
class Peers {
 public:
  enum class Delivery {
    answered,
    not_sent,
    /// The connection broke or the deadline passed, and the request may have arrived.
    broken,
  };

  using OnReply = std::function<void(Delivery, std::string)>;
  /// Sends the reply to a request. Any thread may call it, once.
  using Respond = std::function<void(std::string)>;
  /// Handles a request. It returns false if the bytes are not a valid request, which closes their connection.
  using OnRequest = std::function<bool(std::string, Respond)>;

  /// Binds the address; port 0 picks a free one. Throws `std::runtime_error` with a message for the operator. Without
  /// an address it opens no socket, and only runs timers.
  Peers(const std::optional<Address>& own, std::string key);
  ~Peers();
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;

  std::uint16_t port() const;
  void start(OnRequest on_request);
  /// Fails the requests that are waiting for replies, and all later requests.
  void stop();

  /// Sends a request. Without `on_reply`, the receiver sends no reply.
  void call(const Address& to, std::string request, Deadline deadline, OnReply on_reply);
  /// The size of all requests and replies that have been sent.
  std::uint64_t bytes_sent() const;
  /// Closes the connection to that address, and fails the requests that are waiting on it.
  void disconnect(const Address& from);
  /// Runs `action` on the network thread after `delay`. After `stop`, the action runs at once, on the caller's thread.
  void after(Clock::duration delay, std::function<void()> action);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sectional
