#pragma once

#include "cluster/directory/roster.hpp"
#include "net/peers.hpp"
#include "server/peers/context.hpp"
#include "server/peers/protocol.hpp"

namespace sectional::cluster {

/// Takes requests to members, this node included, and brings theirs to a handler. Any thread may call it.
class Messenger {
 public:
  /// It must not block. It takes from the request only what it does not refuse.
  using Handler = std::function<void(std::shared_ptr<Request>, OnReply)>;

  Messenger(const Context& context, const Address& own, std::string key)
      : context_(context), peers_(own, std::move(key)) {}

  std::uint16_t port() const { return peers_.port(); }
  void start(Handler handler);
  void stop() { peers_.stop(); }
  /// Fails what waits for nodes that have left. One thread calls it.
  void follow(const Roster& roster);

  /// Never blocks. Without `on_reply`, none is sent.
  void send(NodeId to, const std::shared_ptr<Request>& request, Deadline deadline, OnReply on_reply);
  void tell(NodeId to, Request request) { send(to, std::make_shared<Request>(std::move(request)), {}, nullptr); }
  /// As in `Peers`.
  void after(Clock::duration delay, std::function<void()> action) { peers_.after(delay, std::move(action)); }

  /// Sends them all at once, and waits. Throws what the budget does, and if this node's lease lapses.
  std::vector<Reply> ask(std::vector<std::pair<NodeId, Request>> requests, Budget& budget);
  /// Returns once every node that can serve knows all of etcd that this one does.
  void barrier();

 private:
  /// False for bytes that are no request.
  bool receive(const std::string& bytes, const Peers::Respond& respond);
  Reply reply_of(const Address& from, const Request& request, Peers::Delivery delivery, const std::string& bytes);

  const Context& context_;
  Handler handler_;
  std::map<NodeId, MemberRecord> known_;
  Peers peers_;
};

}  // namespace sectional::cluster
