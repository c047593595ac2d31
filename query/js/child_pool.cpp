#include "query/js/child_pool.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

// Starting and killing a process take milliseconds, so both happen outside the lock.

namespace sectional {

ChildProcess& ChildPool::Lease::child() {
  if (!slot_->child) {
    auto started = std::make_unique<ChildProcess>(pool_.executable_);
    const std::lock_guard lock(pool_.mutex_);
    pool_.require_running();
    slot_->child = std::move(started);
  }
  return *slot_->child;
}

void ChildPool::Lease::discard() {
  std::unique_ptr<ChildProcess> ended;
  const std::lock_guard lock(pool_.mutex_);
  ended.swap(slot_->child);
}

ChildPool::ChildPool(std::string executable, Limits limits)
    : executable_(std::move(executable)), limits_(limits), reaper_([this] { end_idle_children(); }) {}

ChildPool::Lease ChildPool::acquire(Tenant tenant, std::size_t borrower, Deadline deadline) {
  std::unique_lock lock(mutex_);
  const bool in_time = released_.wait_until(lock, deadline, [&] {
    const auto borrowed = static_cast<std::size_t>(std::ranges::count(busy_, borrower, &Slot::borrower));
    const auto held = static_cast<std::size_t>(std::ranges::count(busy_, tenant, &Slot::tenant));
    return stopped_ ||
           (may_take_slot(held, limits_.children - busy_.size()) && borrowed < limits_.children_per_borrower);
  });
  require_running();
  if (!in_time) throw Error::timeout();
  if (idle_.empty()) idle_.emplace_front();
  busy_.splice(busy_.begin(), idle_, idle_.begin());
  busy_.front().tenant = tenant;
  busy_.front().borrower = borrower;
  return {*this, busy_.begin()};
}

void ChildPool::release(std::list<Slot>::iterator slot, bool kept) {
  std::list<Slot> ended;
  const std::lock_guard lock(mutex_);
  slot->idle_since = Clock::now();
  auto& target = kept && !stopped_ ? idle_ : ended;
  target.splice(target.begin(), busy_, slot);
  released_.notify_all();
}

void ChildPool::stop() {
  std::list<Slot> ended;
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  ended.swap(idle_);
  for (const auto& slot : busy_) {
    if (slot.child) slot.child->interrupt();
  }
  released_.notify_all();
  stopping_.notify_all();
}

void ChildPool::require_running() const {
  if (stopped_) throw Error::stopping();
}

void ChildPool::end_idle_children() {
  while (!stopped_) {
    std::list<Slot> ended;
    std::unique_lock lock(mutex_);
    const auto oldest = idle_.empty() ? Clock::now() : idle_.back().idle_since;
    stopping_.wait_until(lock, oldest + limits_.idle_time, [this] { return stopped_.load(); });
    const auto expired = std::ranges::find_if(
        idle_, [&, now = Clock::now()](const Slot& slot) { return slot.idle_since + limits_.idle_time <= now; });
    ended.splice(ended.end(), idle_, expired, idle_.end());
  }
}

}  // namespace sectional
