#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "base/async/executor.hpp"
#include "base/tenant.hpp"

namespace sectional {

/// Knows which of a node's partitions take much of its time while others are being served, so that those can be made to
/// give way. A partition that is alone is never held back. Its memory does not grow with the number of partitions. Any
/// thread may call it.
class FairShares {
 public:
  explicit FairShares(unsigned cores) : cores_for_one_((cores + 1) / 2) {}

  /// Notes a request of a partition, or of a database as a whole.
  void note(Tenant tenant, Clock::time_point now);
  /// Whether any other tenant has had a request in the last second.
  bool has_neighbours(Tenant tenant, Clock::time_point now) const;

  /// Charges a tenant for one piece of work. A piece that is too short to hold anyone up is free.
  void charge(Tenant tenant, Clock::duration work, Clock::time_point now);
  /// Whether the tenant has neighbours, and has lately been charged more than a tenth of the time.
  bool must_give_way(Tenant tenant, Clock::time_point now) const;

  /// Books work that such a tenant has done on its half of the cores. Returns when it may go on.
  Clock::time_point book(Tenant tenant, Clock::duration work, Clock::time_point now);

  /// A tenant has one turn at a time. The next begins when this is destroyed.
  using Turn = std::shared_ptr<void>;
  /// Waits for the tenant's turns that were asked for earlier.
  Task<Turn> take_turn(Executor& home, Tenant tenant);

 private:
  /// The charges of the tenant that was last charged among those that hash to one slot.
  struct Account {
    std::atomic<Tenant> tenant{};
    /// When the charges would be paid off, at a tenth of the time.
    std::atomic<Clock::time_point> paid_at{};
    /// When the work that was booked would end, on half of the cores.
    std::atomic<Clock::time_point> booked_until{};
  };

  void end_turn(Tenant tenant);

  const unsigned cores_for_one_;
  /// The latest request's tenant and time, and the time of the latest request of any other.
  std::atomic<Tenant> latest_{};
  std::atomic<Clock::time_point> latest_at_{};
  std::atomic<Clock::time_point> other_at_{};
  std::array<Account, 1024> accounts_;
  std::mutex turns_mutex_;
  /// For each tenant whose turn it is, those who wait for the next.
  std::map<Tenant, std::deque<Pending<void>::Deliver>> turns_;
};

/// Charges one request's blocking work to its partition as it goes, and makes it give way where that is due.
class FairPacer final : public Pacer {
 public:
  FairPacer(FairShares& shares, Tenant tenant) : shares_(shares), tenant_(tenant) {}

  void pace() override;

 private:
  FairShares& shares_;
  const Tenant tenant_;
  Clock::time_point resumed_at_ = Clock::now();
  Clock::duration uncharged_{};
  bool has_neighbours_ = shares_.has_neighbours(tenant_, resumed_at_);
};

}  // namespace sectional
