#include "server/peers/shared_sequencer.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kTicksForEntry = 1024;
/// A commit that waits for a silent replica takes 3 seconds.
constexpr auto kLongestCommit = 8s;

}  // namespace

void SharedSequencer::set_window(std::uint8_t lane, TickWindow window) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(lane_, lane) != lane || tick_ < window.floor) {
    tick_ = std::max(tick_ + (count_ > 0 ? 1 : 0), window.floor);
    count_ = 0;
  }
  ceiling_ = window.ceiling;
}

bool SharedSequencer::has_room() const {
  const std::lock_guard lock(mutex_);
  return lane_ != 0 && tick_ + kTicksForEntry < ceiling_;
}

bool SharedSequencer::is_running_out(TickWindow window) const {
  const std::lock_guard lock(mutex_);
  return tick_ + TickWindow::kSize / 2 > window.ceiling;
}

void SharedSequencer::move_past(Sequence sequence) {
  if (next() > sequence) return;
  tick_ = sequence >> kTickShift;
  count_ = 0;
  if (next() <= sequence) ++tick_;
}

Sequence SharedSequencer::draw(Sequence& first, std::uint64_t count, Sequence after) {
  const std::lock_guard lock(mutex_);
  move_past(after);
  if (count_ + count > kMaxConsecutive) move_past(next());
  if (tick_ >= ceiling_) throw Error::overloaded();
  const auto drawn = next();
  if (count_ + count < kMaxConsecutive) {
    count_ += count;
  } else {
    move_past(drawn);
  }
  if (first == 0) open_.insert(first = drawn);
  return drawn;
}

void SharedSequencer::finish(Sequence first) {
  if (first == 0) return;
  const std::lock_guard lock(mutex_);
  open_.erase(first);
  finished_.notify_all();
}

void SharedSequencer::await(std::unique_lock<std::mutex>& lock, Sequence through, Budget& budget) {
  const auto is_settled = [&] { return open_.empty() || *open_.begin() > through; };
  if (is_settled()) return;
  budget.require_blocking();
  if (finished_.wait_until(lock, std::min(budget.deadline(), Clock::now() + kLongestCommit), is_settled)) return;
  budget.check();
  throw Error::unavailable("A write to this database is waiting for its copies.");
}

void SharedSequencer::settle(Sequence through, Budget& budget) {
  std::unique_lock lock(mutex_);
  move_past(through);
  await(lock, through, budget);
}

void SharedSequencer::drain(Budget& budget) {
  std::unique_lock lock(mutex_);
  await(lock, next(), budget);
}

}  // namespace sectional::cluster
