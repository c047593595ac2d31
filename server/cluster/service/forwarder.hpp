#pragma once

#include <mutex>
#include <stop_token>

#include "base/async/thread_pool.hpp"
#include "server/peers/protocol.hpp"

namespace sectional::cluster {

/// Answers the requests that other nodes pass on, through a connection to this node's own HTTP server.
/// Any thread may call it.
class Forwarder {
 public:
  /// Takes a socket, and serves it with that user's rights.
  using ServeLocally = std::function<void(int socket, const UserContext& user)>;

  void start(ServeLocally serve_locally);
  /// Fails the requests in progress, and waits.
  void stop();
  void serve(const ForwardedRequest& request, const OnReply& on_reply);

 private:
  ForwardedResponse ask_own_server(const ForwardedRequest& request) const;

  std::mutex mutex_;
  ServeLocally serve_locally_;
  std::stop_source stop_;
  std::unique_ptr<ThreadPool> pool_;
};

}  // namespace sectional::cluster
