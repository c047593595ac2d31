#include "server/peers/messenger.hpp"

#include <spdlog/spdlog.h>

#include <numeric>

#include "cluster/directory/directory.hpp"
#include "cluster/directory/lease.hpp"
#include "server/peers/envelope.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kCheckInterval = 100ms;
constexpr auto kBarrierRetryDelay = 50ms;

struct Replies {
  std::mutex mutex;
  std::condition_variable arrived;
  std::vector<Reply> all;
  std::size_t missing = 0;
};

std::string encode_or_fail(Reply reply) {
  try {
    return encode_reply(std::move(reply));
  } catch (const Error& error) {
    return encode_reply({error});
  }
}

}  // namespace

void Messenger::start(Handler handler) {
  handler_ = std::move(handler);
  peers_->start([this](const std::string& bytes, const Peers::Respond& respond) { return receive(bytes, respond); });
}

bool Messenger::receive(const std::string& bytes, const Peers::Respond& respond) {
  Envelope envelope;
  try {
    envelope = decode_request(bytes);
  } catch (const std::exception& error) {
    spdlog::error("closing a link from another node: {}", error.what());
    return false;
  }
  const OnReply on_reply = [respond](Reply reply) { respond(encode_or_fail(std::move(reply))); };
  if (envelope.to != context_.self) {
    on_reply({Refusal{"Its node has left its address.", true}});
    return true;
  }
  const auto request = std::make_shared<Request>(std::move(envelope.request));
  context_.directory.when_reached(envelope.revision, [this, request, on_reply](bool is_reached) {
    is_reached ? handler_(request, on_reply, nullptr) : on_reply({Refusal{"Its node is behind etcd."}});
  });
  return true;
}

Reply Messenger::reply_of(const Address& from, const Request& request, Peers::Delivery delivery,
                          const std::string& bytes) {
  if (delivery == Peers::Delivery::not_sent) return {Refusal{"Its node cannot be reached.", true}};
  if (delivery == Peers::Delivery::broken) return {Lost{}};
  try {
    return decode_reply(bytes, request);
  } catch (const std::exception& error) {
    spdlog::error("closing the link to {}: {}", from.host, error.what());
    peers_->disconnect(from);
    return {Lost{}};
  }
}

void Messenger::follow(const Roster& roster) {
  for (const auto& [node, record] : std::exchange(known_, roster.members)) {
    if (!roster.has(record.member)) peers_->disconnect({record.host, record.port});
  }
}

void Messenger::send(NodeId to, const std::shared_ptr<Request>& request, Deadline deadline, OnReply on_reply) {
  if (to == context_.self)
    return handler_(request, on_reply ? std::move(on_reply) : [](const Reply& /*reply*/) {}, nullptr);
  const auto roster = context_.directory.roster();
  const auto member = roster->members.find(to);
  if (member == roster->members.end()) {
    if (on_reply) on_reply({Refusal{"Its node, " + roster->name_of(to) + ", is down."}});
    return;
  }
  std::string encoded;
  try {
    encoded = encode_request(to, context_.directory.revision(), *request);
  } catch (const Error& error) {
    if (on_reply) on_reply({error});
    return;
  }
  const Address address{member->second.host, member->second.port};
  Peers::OnReply on_bytes;
  if (on_reply) {
    on_bytes = [this, address, request, on_reply = std::move(on_reply)](Peers::Delivery delivery,
                                                                        const std::string& bytes) {
      on_reply(reply_of(address, *request, delivery, bytes));
    };
  }
  peers_->call(address, std::move(encoded), deadline, std::move(on_bytes));
}

Ticket Messenger::new_ticket() {
  return {{context_.self, context_.lease.session()}, ++last_ticket_};
}

std::future<Reply> Messenger::ask_later(NodeId to, const std::shared_ptr<Request>& request, Deadline deadline) {
  const auto promise = std::make_shared<std::promise<Reply>>();
  send(to, request, deadline, [promise](Reply reply) { promise->set_value(std::move(reply)); });
  return promise->get_future();
}

std::vector<Reply> Messenger::ask(std::vector<std::pair<NodeId, Request>> requests, Budget& budget) {
  budget.require_blocking();
  const auto replies = std::make_shared<Replies>();
  replies->all.resize(replies->missing = requests.size());
  // This node may answer on this thread, so the others are asked first.
  std::vector<std::size_t> order(requests.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](std::size_t i) { return requests[i].first != context_.self; });
  for (const auto i : order) {
    const auto node = requests[i].first;
    const auto request = std::make_shared<Request>(std::move(requests[i].second));
    OnReply on_reply = [replies, i](Reply reply) {
      const std::lock_guard lock(replies->mutex);
      replies->all[i] = std::move(reply);
      if (--replies->missing == 0) replies->arrived.notify_one();
    };
    node == context_.self ? handler_(request, std::move(on_reply), &budget)
                          : send(node, request, budget.deadline(), std::move(on_reply));
  }
  std::unique_lock lock(replies->mutex);
  while (!replies->arrived.wait_until(lock, std::min(context_.time.now() + kCheckInterval, budget.deadline()),
                                      [&] { return replies->missing == 0; })) {
    budget.check();
    context_.lease.require();
    if (context_.time.now() >= waits_until_.load()) throw Error::stopping();
  }
  return std::move(replies->all);
}

std::vector<Reply> Messenger::ask_others(const Roster& roster, Request request, Clock::duration timeout) {
  const auto shared = std::make_shared<Request>(std::move(request));
  std::vector<std::future<Reply>> futures;
  for (const auto& [node, session] : roster.sessions) {
    if (node != context_.self) futures.push_back(ask_later(node, shared, context_.time.now() + timeout));
  }
  std::vector<Reply> replies;
  replies.reserve(futures.size());
  for (auto& future : futures) replies.push_back(future.get());
  return replies;
}

void Messenger::barrier() {
  if (try_barrier()) return;
  throw Error::unavailable(
      "The change is stored, but nodes that have lost their leases may still serve without it. Start one of them, or "
      "give them up with /_membership/_accept_loss.");
}

bool Messenger::try_barrier() {
  context_.directory.await_observer();
  // After a lease's lifetime, a node has either renewed it with this change in its directory, or stopped serving.
  const auto members = context_.directory.roster();
  std::uint64_t seconds = 0;
  for (const auto& [node, member] : members->members) seconds = std::max(seconds, member.lease_seconds);
  auto budget = Budget::until(context_.time.now() + std::chrono::seconds(seconds));
  auto unsure = members->sessions;
  unsure.erase(context_.self);
  try {
    for (bool is_first = true; !unsure.empty(); is_first = false) {
      if (!is_first) std::this_thread::sleep_for(kBarrierRetryDelay);
      budget.check();
      std::vector<std::pair<NodeId, Request>> requests;
      for (const auto& [node, session] : unsure) requests.emplace_back(node, Sync{});
      const auto replies = ask(std::move(requests), budget);
      const auto roster = context_.directory.roster();
      auto reply = replies.begin();
      std::erase_if(unsure, [&](const auto& member) {
        return (reply++)->is_answered() || !roster->has({member.first, member.second});
      });
    }
  } catch (const Error& error) {
    if (error.cause() != ErrorCause::time_limit)
      throw Error::unavailable("The change may or may not take effect. " + error.reason());
  }
  // A member that may not know of this node does not need it to vouch.
  const auto roster = context_.directory.roster();
  const auto own = roster->members.find(context_.self);
  return (own != roster->members.end() && own->second.is_established) ||
         std::ranges::none_of(unsure, [&](const auto& member) {
           return roster->has({member.first, member.second}) && !context_.directory.has_lease(member.first);
         });
}

}  // namespace sectional::cluster
