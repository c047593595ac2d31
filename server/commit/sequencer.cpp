#include "server/commit/sequencer.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kTicksForEntry = 1024;
/// A commit that waits for a silent replica takes 3 seconds.
constexpr auto kLongestCommit = 8s;

}  // namespace

void Sequencer::skip_to(Sequence least) {
  next_ = std::max(next_, least);
  if (draws_all_) return;
  const auto lane = next_ >> kTickShift << kTickShift | std::uint64_t{lane_} << kCountBits;
  next_ = next_ < lane + kLaneWidth ? std::max(next_, lane) : lane + (std::uint64_t{1} << kTickShift);
}

void Sequencer::set_window(std::uint8_t lane, TickWindow window) {
  const std::lock_guard lock(mutex_);
  lane_ = lane;
  ceiling_ = std::max(ceiling_, window.ceiling);
  if (!draws_all_) skip_to(window.floor << kTickShift);
}

void Sequencer::raise_ceiling(std::uint64_t ceiling) {
  const std::lock_guard lock(mutex_);
  ceiling_ = std::max(ceiling_, ceiling);
}

std::uint64_t Sequencer::next_ceiling() const {
  const std::lock_guard lock(mutex_);
  return ceiling_ + TickWindow::kSize;
}

bool Sequencer::has_room() const {
  if (draws_all_) return true;
  const std::lock_guard lock(mutex_);
  return lane_ != 0 && (next_ >> kTickShift) + kTicksForEntry < ceiling_;
}

bool Sequencer::is_running_out() const {
  if (draws_all_) return false;
  const std::lock_guard lock(mutex_);
  return (next_ >> kTickShift) + TickWindow::kSize / 2 > ceiling_;
}

Sequence Sequencer::draw(Sequence& first, std::uint64_t count, Sequence after) {
  const std::lock_guard lock(mutex_);
  skip_to(after + 1);
  if (!draws_all_) {
    if (next_ % kLaneWidth + count > kLaneWidth) skip_to(next_ + kLaneWidth);
    if (next_ >> kTickShift >= ceiling_) throw Error::overloaded();
  }
  const auto drawn = next_;
  skip_to(drawn + count);
  if (first == 0) open_.insert(first = drawn);
  return drawn;
}

void Sequencer::finish(Sequence first, Sequence last) {
  const std::lock_guard lock(mutex_);
  newest_ = std::max(newest_.load(), last);
  if (open_.erase(first) > 0) finished_.notify_all();
}

void Sequencer::resume_after(Sequence last) {
  finish(0, last);
  const std::lock_guard lock(mutex_);
  skip_to(last + 1);
}

void Sequencer::await(std::unique_lock<std::mutex>& lock, Sequence through, Budget& budget) {
  const auto is_settled = [&] { return open_.empty() || *open_.begin() > through; };
  if (is_settled()) return;
  budget.require_blocking();
  const auto deadline = draws_all_ ? budget.deadline() : std::min(budget.deadline(), Clock::now() + kLongestCommit);
  if (finished_.wait_until(lock, deadline, is_settled)) return;
  budget.check();
  throw Error::unavailable("A write to this database is waiting for its copies.");
}

void Sequencer::settle(Sequence through, Budget& budget) {
  std::unique_lock lock(mutex_);
  skip_to(through + 1);
  await(lock, through, budget);
}

void Sequencer::drain(Budget& budget) {
  std::unique_lock lock(mutex_);
  await(lock, next_, budget);
}

}  // namespace sectional::cluster
