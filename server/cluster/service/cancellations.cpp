#include "server/cluster/service/cancellations.hpp"

#include "cluster/directory/directory.hpp"

namespace sectional::cluster {

CancelFlag Cancellations::watch(const Ticket& ticket) {
  if (ticket.number == 0) return std::make_shared<std::atomic<bool>>(false);
  std::unique_lock lock(table_->mutex);
  const auto listed = table_->flags.emplace(key_of(ticket), false);
  lock.unlock();
  return {&listed->second, [table = table_, listed](const std::atomic<bool>* /*flag*/) {
            const std::lock_guard erasing(table->mutex);
            table->flags.erase(listed);
          }};
}

void Cancellations::cancel(const Ticket& ticket) {
  const std::lock_guard lock(table_->mutex);
  for (auto [at, end] = table_->flags.equal_range(key_of(ticket)); at != end; ++at) at->second = true;
}

void Cancellations::cancel_orphans(const Directory& directory) {
  const std::lock_guard lock(table_->mutex);
  // A roster from before the lock could lack a sender that has just joined.
  const auto roster = directory.roster();
  for (auto& [key, flag] : table_->flags) {
    if (!roster->has({std::get<NodeId>(key), std::get<Session>(key)})) flag = true;
  }
}

}  // namespace sectional::cluster
