#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace sectional {

class NetworkThreads;
class Node;
class TlsIdentity;

/// Whether only this machine can reach a `Listener` at that address, which may be a name.
bool is_loopback(const std::string& address);

/// The listening sockets and the network threads, one for each core.
class Listener {
 public:
  /// Binds the port; 0 picks a free one. Throws `std::runtime_error` with a message for the operator.
  Listener(const std::string& address, std::uint16_t port);
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  std::string url() const;
  /// They run for as long as the listener exists.
  NetworkThreads& threads();
  /// Binds another port, for TLS, and returns its URL. Throws `std::runtime_error`. Call it before `start`.
  std::string add_tls(const std::string& address, std::uint16_t port, const TlsIdentity& identity);

  /// Starts serving on background threads, and returns at once.
  void start(Node& node);
  /// Takes no more connections, gives the requests in progress a few seconds, and cancels what is left.
  /// Returns once every connection has closed.
  void stop();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sectional
