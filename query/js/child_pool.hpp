#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "base/budget.hpp"
#include "base/tenant.hpp"
#include "query/js/child_process.hpp"

namespace sectional {

/// Lends out sandbox children, starts them on demand, and ends those that stay idle. Any thread may call it.
class ChildPool {
  struct Slot {
    std::unique_ptr<ChildProcess> child;
    Tenant tenant{};
    std::size_t borrower = 0;
    Clock::time_point idle_since;
  };

 public:
  struct Limits {
    std::size_t children;
    /// The most children that one script may hold. Less than `children`, so that a looping script starves no other.
    std::size_t children_per_borrower;
    Clock::duration idle_time;
  };

  /// Exclusive use of one child. The child is killed when the lease ends, unless `keep` was called.
  class Lease {
   public:
    ~Lease() { pool_.release(slot_, kept_); }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    /// The leased child. Starts a process if the lease has none.
    ChildProcess& child();
    /// Kills the child. The next call of `child` starts another.
    void discard();
    /// Declares that the child has answered in full and can serve somebody else.
    void keep() { kept_ = true; }

   private:
    friend class ChildPool;
    Lease(ChildPool& pool, std::list<Slot>::iterator slot) : pool_(pool), slot_(slot) {}

    ChildPool& pool_;
    std::list<Slot>::iterator slot_;
    bool kept_ = false;
  };

  ChildPool(std::string executable, Limits limits);
  ~ChildPool() { stop(); }

  /// Waits for a child; no tenant may hold them all. `borrower` identifies the script. Throws `timeout` at `deadline`.
  Lease acquire(Tenant tenant, std::size_t borrower, Deadline deadline);
  /// Ends the idle children and interrupts the others.
  void stop();
  /// Throws `service_unavailable` after `stop`, as `acquire` and `Lease::child` do.
  void require_running() const;

 private:
  void release(std::list<Slot>::iterator slot, bool kept);
  void end_idle_children();

  const std::string executable_;
  const Limits limits_;
  std::atomic<bool> stopped_ = false;
  std::mutex mutex_;
  std::condition_variable released_;
  std::condition_variable stopping_;
  std::list<Slot> busy_;
  /// Idle children, most recently used first. The first is likeliest to have the wanted context; the rest can expire.
  std::list<Slot> idle_;
  std::jthread reaper_;
};

}  // namespace sectional
