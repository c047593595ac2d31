#pragma once

#include <boost/asio/ip/tcp.hpp>

#include <functional>
#include <string>

#include "net/network_threads.hpp"

namespace sectional {

class ConnectionLimit;

/// A listening port. It accepts on a network thread, so a connection that stays there wakes no other thread.
class Acceptor {
 public:
  /// Takes over the descriptor of a new connection. It is called on the acceptor's thread.
  using OnConnection = std::function<void(boost::asio::ip::tcp protocol, int descriptor)>;

  /// Starts to listen. Throws Boost's `system_error`. The thread must have stopped before this is destroyed.
  Acceptor(NetworkThread& thread, const std::string& address, std::uint16_t port);

  std::string url(std::string_view scheme) const;

  /// While `limit` has no room, new connections wait in the kernel's backlog.
  void start(const ConnectionLimit& limit, OnConnection on_connection);
  /// Takes every connection that the kernel has completed, and refuses later ones. It blocks, and `start` comes first.
  void close();

 private:
  enum class Accepted { one, none_waiting, no_room, failed };

  Accepted accept_one();
  void accept_waiting();

  NetworkThread& thread_;
  boost::asio::ip::tcp::acceptor socket_;
  const boost::asio::ip::tcp::endpoint endpoint_ = socket_.local_endpoint();
  const ConnectionLimit* limit_ = nullptr;
  OnConnection on_connection_;
  Executor::Timer retry_;
};

}  // namespace sectional
