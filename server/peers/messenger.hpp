#pragma once

#include <future>

#include "cluster/directory/roster.hpp"
#include "net/peers.hpp"
#include "server/peers/context.hpp"
#include "server/peers/protocol.hpp"

namespace sectional::cluster {

/// Sends requests to members, this node included, and passes their requests to a handler. Any thread may call it.
class Messenger {
 public:
  /// Carries out a request, and must not block. It may move data out of the request only if it does not refuse it,
  /// since a sender on this node sends a refused request again. The budget is null unless a thread of this node is
  /// about to wait for the reply. It is that thread's, and the handler may then block to save it the wait.
  using Handler = std::function<void(std::shared_ptr<Request>, OnReply, const Budget*)>;

  Messenger(const Context& context, std::unique_ptr<Peers> peers) : context_(context), peers_(std::move(peers)) {}

  std::uint16_t port() const { return peers_->port(); }
  std::uint64_t bytes_sent() const { return peers_->bytes_sent(); }
  void start(Handler handler);
  void stop() { peers_->stop(); }
  /// Fails the requests that are waiting for nodes that have left. One thread calls it.
  void follow(const Roster& roster);

  /// Sends a request, and never blocks. Without `on_reply`, the receiver sends no reply.
  void send(NodeId to, const std::shared_ptr<Request>& request, Deadline deadline, OnReply on_reply);
  /// A ticket for a request, or for several that go to different nodes.
  Ticket new_ticket();
  void tell(NodeId to, Request request) { send(to, std::make_shared<Request>(std::move(request)), {}, nullptr); }
  /// Sends a request, and gives the reply to wait for. It is `Lost` if none has come by the deadline.
  std::future<Reply> ask_later(NodeId to, const std::shared_ptr<Request>& request, Deadline deadline);
  /// Runs `action`, which must not block, on a network thread after `delay`. After `stop`, the action runs at once.
  void after(Clock::duration delay, std::function<void()> action) { peers_->after(delay, std::move(action)); }

  /// Sends all requests at once, and waits for every reply. Throws if the budget runs out or the lease lapses.
  std::vector<Reply> ask(std::vector<std::pair<NodeId, Request>> requests, Budget& budget);
  /// From then on, `ask` throws instead of waiting for a slow reply. So no silent member keeps this node from stopping.
  void stop_waiting_at(Deadline when) { waits_until_ = when; }
  /// Returns once every node that can serve has seen all the changes in etcd that this node has.
  void barrier();
  /// The same, but it returns false where `barrier` throws because members without a lease have not answered.
  bool try_barrier();
  /// Asks all other members at once. Returns their replies, which are `Lost` if they take longer than `timeout`.
  std::vector<Reply> ask_others(const Roster& roster, Request request, Clock::duration timeout);

 private:
  /// Returns false if the bytes are not a valid request.
  bool receive(const std::string& bytes, const Peers::Respond& respond);
  Reply reply_of(const Address& from, const Request& request, Peers::Delivery delivery, const std::string& bytes);

  const Context& context_;
  Handler handler_;
  std::atomic<Deadline> waits_until_ = Deadline::max();
  std::atomic<std::uint64_t> last_ticket_ = 0;
  std::map<NodeId, MemberRecord> known_;
  const std::unique_ptr<Peers> peers_;
};

}  // namespace sectional::cluster
