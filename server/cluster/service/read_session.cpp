#include "server/cluster/service/read_session.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestPin = 10s;
constexpr auto kLongestIdle = 10min;
/// A needed snapshot may sit idle for long: resharding reads one node's shards while the other nodes' sessions wait.
constexpr auto kLongestNeededIdle = 24h;

}  // namespace

std::shared_ptr<ReadSession> ReadSessions::open(const SessionUse& use) {
  const std::lock_guard lock(mutex_);
  if (use.is_open && use.is_needed && !sessions_.contains(use.id)) throw ReadSession::expired();
  auto& held = sessions_[use.id];
  if (!held.session) held = {use.owner, std::make_shared<ReadSession>()};
  return held.session;
}

void ReadSessions::end(std::uint64_t id) {
  std::unique_lock lock(mutex_);
  const auto ended = sessions_.extract(id);
  lock.unlock();
}

void ReadSessions::sweep(const Members& members, Clock::time_point now) {
  std::unique_lock all(mutex_);
  const auto sessions = sessions_;
  all.unlock();
  for (const auto& [id, held] : sessions) {
    auto& session = *held.session;
    const std::unique_lock lock(session.mutex, std::try_to_lock);
    if (!lock) continue;
    const auto timeout = session.snapshot.is_needed ? Clock::duration(kLongestNeededIdle) : kLongestIdle;
    const auto owner = members.find(held.owner.node);
    if (owner == members.end() || owner->second != held.owner.session || now > session.used_at.value_or(now) + timeout)
      end(id);
    if (now < session.snapshot.since + kLongestPin) continue;
    for (auto* pin : session.budget.pins()) pin->release();
  }
}

std::vector<std::weak_ptr<ReadSession>> ReadSessions::of_others(NodeId self) {
  const std::lock_guard lock(mutex_);
  std::vector<std::weak_ptr<ReadSession>> found;
  for (const auto& [id, held] : sessions_) {
    if (held.owner.node != self) found.push_back(held.session);
  }
  return found;
}

}  // namespace sectional::cluster
