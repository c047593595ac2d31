#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/budget.hpp"

namespace sectional {

struct Address {
  std::string host;
  std::uint16_t port = 0;

  auto operator<=>(const Address&) const = default;
};

/// Requests and replies between processes that share a key. A connection is TLS 1.3 with that key in the place of
/// certificates, so each side knows that the other has it. All requests to one address share a connection.
///
/// Any thread may call it. Callbacks run on its one thread, and must not block.
class Peers {
 public:
  enum class Delivery {
    answered,
    not_sent,
    /// The request may have arrived.
    broken,
  };

  using OnReply = std::function<void(Delivery, std::string)>;
  /// Any thread may call it, once.
  using Respond = std::function<void(std::string)>;
  /// Returns false for bytes that are no request, which closes the connection that they came on.
  using OnRequest = std::function<bool(std::string, Respond)>;

  /// Takes the port; 0 picks a free one. Throws `std::runtime_error` with a message for the operator.
  Peers(const Address& own, std::string key);
  ~Peers();
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;

  std::uint16_t port() const;
  void start(OnRequest on_request);
  /// Fails the requests that wait, and all later ones.
  void stop();

  /// Without `on_reply`, no reply is sent.
  void call(const Address& to, std::string request, Deadline deadline, OnReply on_reply);
  /// Fails the requests that wait for that address.
  void disconnect(const Address& from);
  /// Once it has stopped, the action runs at once.
  void after(Clock::duration delay, std::function<void()> action);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sectional
