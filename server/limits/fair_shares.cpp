#include "server/limits/fair_shares.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace sectional {
namespace {

constexpr std::chrono::seconds kNeighbourMemory{1};
/// Requests are noted no more often than this, so that the network threads seldom write to what they all read.
constexpr std::chrono::milliseconds kNoteInterval{10};
constexpr std::chrono::microseconds kLongestFreeWork{200};
/// A charge is paid off in this many times its length. A tenant may owe `kCredit`, and is never behind by more than
/// `kMostDebt`.
constexpr int kPayOffFactor = 10;
constexpr std::chrono::milliseconds kCredit{100};
constexpr std::chrono::seconds kMostDebt{2};
/// A pacer charges this much work at a time. Of a longer gap between two calls than `kLongestStep`, the rest was a
/// wait.
constexpr std::chrono::milliseconds kPacedWork{1};
constexpr std::chrono::microseconds kLongestStep{500};

}  // namespace

void FairShares::note(Tenant tenant, Clock::time_point now) {
  const auto before = latest_at_.load();
  const bool is_same = latest_ == tenant;
  if (now - before < kNoteInterval && (is_same || now - other_at_.load() < kNoteInterval)) return;
  if (!is_same) other_at_ = before;
  latest_ = tenant;
  latest_at_ = now;
}

bool FairShares::has_neighbours(Tenant tenant, Clock::time_point now) const {
  return now < (latest_ == tenant ? other_at_ : latest_at_).load() + kNeighbourMemory;
}

void FairShares::charge(Tenant tenant, Clock::duration work, Clock::time_point now) {
  if (work <= kLongestFreeWork) return;
  auto& account = accounts_[static_cast<std::size_t>(tenant) % accounts_.size()];
  const auto from = account.tenant.exchange(tenant) == tenant ? std::max(account.paid_at.load(), now) : now;
  account.paid_at = std::min(from + kPayOffFactor * work, now + kMostDebt);
}

bool FairShares::must_give_way(Tenant tenant, Clock::time_point now) const {
  const auto& account = accounts_[static_cast<std::size_t>(tenant) % accounts_.size()];
  return account.tenant == tenant && account.paid_at.load() > now + kCredit && has_neighbours(tenant, now);
}

Clock::time_point FairShares::book(Tenant tenant, Clock::duration work, Clock::time_point now) {
  auto& booked_until = accounts_[static_cast<std::size_t>(tenant) % accounts_.size()].booked_until;
  const auto length = work / cores_for_one_;
  for (auto before = booked_until.load();;) {
    const auto after = std::max(before, now - length) + length;
    if (booked_until.compare_exchange_weak(before, after)) return after;
  }
}

Task<FairShares::Turn> FairShares::take_turn(Executor& home, Tenant tenant) {
  Pending<void> begun(home);
  bool must_wait = false;
  {
    const std::lock_guard lock(turns_mutex_);
    const auto [line, is_first] = turns_.try_emplace(tenant);
    must_wait = !is_first;
    if (must_wait) line->second.push_back(begun.deliver());
  }
  if (must_wait) co_await begun;
  co_return Turn(nullptr, [this, tenant](void* /*nothing*/) { end_turn(tenant); });
}

void FairShares::end_turn(Tenant tenant) {
  const std::lock_guard lock(turns_mutex_);
  auto& line = turns_.at(tenant);
  if (line.empty()) return void(turns_.erase(tenant));
  line.front().result_of([] {});
  line.pop_front();
}

void FairPacer::pace() {
  const auto now = Clock::now();
  uncharged_ += std::min<Clock::duration>(now - resumed_at_, kLongestStep);
  if (uncharged_ >= kPacedWork) {
    const auto work = std::exchange(uncharged_, {});
    shares_.charge(tenant_, work, now);
    has_neighbours_ = shares_.has_neighbours(tenant_, now);
    if (shares_.must_give_way(tenant_, now)) std::this_thread::sleep_until(shares_.book(tenant_, work, now));
  }
  // A thread that has woken on this core would otherwise wait for the end of a time slice.
  if (has_neighbours_) std::this_thread::yield();
  resumed_at_ = has_neighbours_ ? Clock::now() : now;
}

}  // namespace sectional
