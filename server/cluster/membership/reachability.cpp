#include "server/cluster/membership/reachability.hpp"

#include "base/time_source.hpp"
#include "cluster/directory/directory.hpp"
#include "server/peers/messenger.hpp"

namespace sectional::cluster {

Members Reachability::members_with_leases() const {
  auto members = context_.directory.roster()->sessions;
  std::erase_if(members, [this](const auto& member) { return !context_.directory.has_lease(member.first); });
  return members;
}

void Reachability::beat() {
  if (is_stopped_) return;
  const auto members = members_with_leases();
  std::unique_lock lock(mutex_);
  const auto nodes = heartbeats_.beat(members, context_.time.now());
  lock.unlock();
  for (const auto node : nodes) {
    context_.messenger.send(node, std::make_shared<Request>(Sync{}), context_.time.now() + 2 * Heartbeats::kInterval,
                            [this, node](const Reply& reply) {
                              const std::lock_guard again(mutex_);
                              if (reply.is_answered()) heartbeats_.on_answer(node);
                            });
  }
  context_.messenger.after(Heartbeats::kInterval, [this] { beat(); });
}

bool Reachability::hears_half() const {
  const auto members = members_with_leases();
  const std::lock_guard lock(mutex_);
  return heartbeats_.hears_half(members, context_.time.now());
}

}  // namespace sectional::cluster
