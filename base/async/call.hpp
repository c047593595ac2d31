#pragma once

#include <atomic>
#include <type_traits>

#include "base/async/executor.hpp"
#include "base/async/thread_pool.hpp"
#include "base/budget.hpp"
#include "base/error.hpp"

namespace sectional {

/// Where and for how long one request's work runs. Its coroutines stay on their network thread, and hand whatever
/// blocks to a pool.
class Call {
 public:
  template <class Work>
  using ResultOf = std::invoke_result_t<Work, Budget&>;

  Call(Executor& home, ThreadPool& pool, const std::atomic<bool>& cancelled) : home_(home), pool_(pool) {
    budget_.cancel_on(cancelled);
    budget_.stop_on(stopped_);
  }

  Executor& home() const { return home_; }
  /// The budget that all of this request's blocking work shares.
  Budget& budget() { return budget_; }

  /// Makes the work fail with `Error::stopped`. Any thread may call it.
  void stop() { stopped_ = true; }
  bool is_stopped() const { return stopped_; }
  /// How long the work has waited in the pools' queues.
  Clock::duration queued() const { return queued_; }

  /// Sets the tenant under which `offload` queues this request's work.
  void set_tenant(Tenant tenant) { tenant_ = tenant; }
  /// Sets the subtenant, for a request that concerns one partition.
  void set_subtenant(Tenant subtenant) { subtenant_ = subtenant; }
  std::optional<Tenant> subtenant() const { return subtenant_; }

  /// Runs `work(budget)` on `pool`. Throws `service_unavailable` if too much is queued there.
  template <class Work>
  Task<ResultOf<Work>> offload_to(ThreadPool& pool, Tenant tenant, ThreadPool::Stage stage, Work work) {
    Pending<ResultOf<Work>> pending(home_);
    const bool queued = pool.try_post(
        [this, &work, posted = Clock::now(), deliver = pending.deliver()] {
          queued_ += Clock::now() - posted;
          deliver.result_of([&] {
            budget_.check();
            return work(budget_);
          });
        },
        tenant, stage, subtenant_);
    if (!queued) throw Error::overloaded();
    co_return co_await pending;
  }

  template <class Work>
  Task<ResultOf<Work>> offload(Work work) {
    return offload_to(pool_, tenant_, std::exchange(stage_, ThreadPool::Stage::later), std::move(work));
  }

  /// Runs `work(budget)` here with a brief budget, and if that does not suffice runs it again on the pool.
  /// So `work` must have no effect before it is sure to finish.
  template <class Work>
  Task<ResultOf<Work>> attempt(Work work) {
    try {
      auto brief = Budget::brief(budget_.deadline());
      co_return work(brief);
    } catch (const WouldBlock&) {  // NOLINT(bugprone-empty-catch): a handler cannot await.
    }
    auto again = offload(std::move(work));
    co_return co_await again;
  }

 private:
  Executor& home_;
  ThreadPool& pool_;
  Tenant tenant_ = Tenant::server;
  std::optional<Tenant> subtenant_;
  ThreadPool::Stage stage_ = ThreadPool::Stage::first;
  Budget budget_ = Budget::unlimited();
  std::atomic<bool> stopped_ = false;
  Clock::duration queued_{};
};

}  // namespace sectional
