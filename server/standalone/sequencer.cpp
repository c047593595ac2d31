#include "server/standalone/sequencer.hpp"

namespace sectional {

Sequence Sequencer::draw(Ticket& ticket, std::uint64_t count) {
  const std::lock_guard lock(mutex_);
  const auto first = drawn_ + 1;
  ticket.last = drawn_ += count;
  if (ticket.first == 0) open_.insert(ticket.first = first);
  return first;
}

void Sequencer::finish(const Ticket& ticket, bool committed) {
  if (ticket.first == 0) return;
  const std::lock_guard lock(mutex_);
  open_.erase(ticket.first);
  if (committed && ticket.last > newest_) newest_ = ticket.last;
  finished_.notify_all();
}

Sequence Sequencer::settled(Budget& budget) {
  std::unique_lock lock(mutex_);
  const Sequence target = newest_;
  const auto is_settled = [&] { return open_.empty() || *open_.begin() > target; };
  if (!is_settled()) {
    budget.require_blocking();
    if (!finished_.wait_until(lock, budget.deadline(), is_settled)) throw Error::timeout();
  }
  return target;
}

}  // namespace sectional
