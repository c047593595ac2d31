#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/budget.hpp"

namespace sectional {

class NetworkThreads;

struct Address {
  std::string host;
  std::uint16_t port = 0;

  auto operator<=>(const Address&) const = default;
};

/// Carries requests and replies between the processes of a cluster.
///
/// Any thread may call it. Only the requests of one thread keep their order. Callbacks run on the network threads, and
/// must not block.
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

  Peers() = default;
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;
  virtual ~Peers() = default;

  virtual std::uint16_t port() const = 0;
  virtual void start(OnRequest on_request) = 0;
  /// Fails the requests that are waiting for replies, and all later requests. It blocks.
  virtual void stop() = 0;

  /// Sends a request. Without `on_reply`, the receiver sends no reply.
  virtual void call(const Address& to, std::string request, Deadline deadline, OnReply on_reply) = 0;
  /// The size of all requests and replies that have been sent.
  virtual std::uint64_t bytes_sent() const = 0;
  /// Closes the connections to that address, and fails the requests that are waiting on them.
  virtual void disconnect(const Address& from) = 0;
  /// Runs `action` on a network thread after `delay`. After `stop`, the action runs at once, on the caller's thread.
  virtual void after(Clock::duration delay, std::function<void()> action) = 0;
};

/// Binds the address; port 0 picks a free one. Throws `std::runtime_error` with a message for the operator. Without an
/// address it opens no socket, and only runs timers.
///
/// A connection is TLS 1.3 with `key` in place of certificates, so each side knows that the other has that key. Each of
/// the threads has its own connections, and they must outlive the result.
std::unique_ptr<Peers> open_peers(NetworkThreads& threads, const std::optional<Address>& own, std::string key);

}  // namespace sectional
