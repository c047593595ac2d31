#include "server/peers/messenger.hpp"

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

Reply reply_of(Peers::Delivery delivery, const std::string& bytes) {
  if (delivery == Peers::Delivery::not_sent) return {Refusal{"Its node cannot be reached."}};
  if (delivery == Peers::Delivery::broken) return {Lost{}};
  try {
    return decode_reply(bytes);
  } catch (const Error& error) {
    return {error};
  }
}

}  // namespace

void Messenger::start(Handler handler) {
  handler_ = std::move(handler);
  peers_.start([this](const std::string& bytes, const Peers::Respond& respond) { receive(bytes, respond); });
}

void Messenger::receive(const std::string& bytes, const Peers::Respond& respond) {
  const OnReply on_reply = [respond](const Reply& reply) { respond(encode_reply(reply)); };
  try {
    auto [envelope, body] = decode_request(bytes);
    if (envelope.to != context_.self) return on_reply({Refusal{"Its node has left its address."}});
    const auto request = std::make_shared<Request>(std::move(body));
    context_.directory.when_reached(envelope.revision, [this, request, on_reply](bool is_reached) {
      is_reached ? handler_(request, on_reply) : on_reply({Refusal{"Its node is behind etcd."}});
    });
  } catch (const Error& error) {
    on_reply({error});
  }
}

void Messenger::follow(const Roster& roster) {
  for (const auto& [node, record] : std::exchange(known_, roster.members)) {
    if (!roster.has(record.member)) peers_.disconnect({record.host, record.port});
  }
}

void Messenger::send(NodeId to, const std::shared_ptr<Request>& request, Deadline deadline, OnReply on_reply) {
  if (to == context_.self) return handler_(request, on_reply ? std::move(on_reply) : [](const Reply& /*reply*/) {});
  const auto roster = context_.directory.roster();
  const auto member = roster->members.find(to);
  if (member == roster->members.end()) {
    if (on_reply) on_reply({Refusal{"Its node, " + roster->name_of(to) + ", is down."}});
    return;
  }
  Peers::OnReply on_bytes;
  if (on_reply) {
    on_bytes = [on_reply = std::move(on_reply)](Peers::Delivery delivery, const std::string& bytes) {
      on_reply(reply_of(delivery, bytes));
    };
  }
  peers_.call({member->second.host, member->second.port}, encode_request({to, context_.directory.revision()}, *request),
              deadline, std::move(on_bytes));
}

std::vector<Reply> Messenger::ask(std::vector<std::pair<NodeId, Request>> requests, Budget& budget) {
  budget.require_blocking();
  const auto replies = std::make_shared<Replies>();
  replies->all.resize(replies->missing = requests.size());
  for (std::size_t i = 0; i < requests.size(); ++i) {
    auto& [node, request] = requests[i];
    send(node, std::make_shared<Request>(std::move(request)), budget.deadline(), [replies, i](Reply reply) {
      const std::lock_guard lock(replies->mutex);
      replies->all[i] = std::move(reply);
      if (--replies->missing == 0) replies->arrived.notify_one();
    });
  }
  std::unique_lock lock(replies->mutex);
  while (!replies->arrived.wait_until(lock, std::min(Clock::now() + kCheckInterval, budget.deadline()),
                                      [&] { return replies->missing == 0; })) {
    budget.check();
    context_.lease.require();
  }
  return std::move(replies->all);
}

void Messenger::barrier() {
  context_.directory.await_observer();
  // After a lease's life, a node either has renewed it with this change in its directory, or no longer serves.
  const auto members = context_.directory.roster();
  std::uint64_t seconds = 0;
  for (const auto& [node, member] : members->members) seconds = std::max(seconds, member.lease_seconds);
  auto budget = Budget::until(Clock::now() + std::chrono::seconds(seconds));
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
        return std::holds_alternative<std::string>((reply++)->outcome) || !roster->has({member.first, member.second});
      });
    }
  } catch (const Error& error) {
    if (error.name() != "timeout") throw Error::unavailable("The change may or may not take effect. " + error.reason());
  }
}

}  // namespace sectional::cluster
