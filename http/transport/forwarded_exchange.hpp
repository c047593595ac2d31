#pragma once

#include <utility>

#include "http/message/exchange.hpp"
#include "server/peers/forwarded.hpp"

namespace sectional {

/// A request that another node has forwarded, as the routes see it. Its body and its response are whole in memory.
/// Only its executor's thread uses it.
class ForwardedExchange final : public Exchange {
 public:
  ForwardedExchange(Executor& executor, cluster::ForwardedRequest request, CancelFlag cancelled);

  /// Runs the request through the routes. A response that breaks off becomes an error.
  Task<cluster::ForwardedResponse> serve(Node& node);

 private:
  Executor& executor() override { return executor_; }
  const Peer& peer() const override { return peer_; }
  const RequestHead& head() const override { return head_; }
  Task<std::string_view> read_body() override { co_return std::exchange(unread_, {}); }
  Task<void> send(Response response, MemoryClaim& memory) override;

  Executor& executor_;
  const Peer peer_;
  const std::string body_;
  const RequestHead head_;
  std::string_view unread_ = body_;
  Response response_;
};

}  // namespace sectional
