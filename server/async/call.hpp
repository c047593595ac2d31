#pragma once

#include <atomic>
#include <type_traits>

#include "model/budget.hpp"
#include "model/error.hpp"
#include "server/async/executor.hpp"
#include "server/async/thread_pool.hpp"

namespace sectional {

/// Where and for how long one request's work runs. Its coroutines stay on their network thread, and hand whatever
/// blocks to a pool.
class Call {
 public:
  template <class Work>
  using ResultOf = std::invoke_result_t<Work, Budget&>;

  Call(Executor& home, ThreadPool& pool, const std::atomic<bool>& cancelled) : home_(home), pool_(pool) {
    budget_.cancel_on(cancelled);
  }

  Executor& home() const { return home_; }
  /// The budget of all its blocking work.
  Budget& budget() { return budget_; }

  /// Runs `work(budget)` on `pool`. Throws `service_unavailable` if too much is queued there.
  template <class Work>
  Task<ResultOf<Work>> offload_to(ThreadPool& pool, Work work) {
    Pending<ResultOf<Work>> pending(home_);
    const bool queued = pool.try_post([this, &work, deliver = pending.deliver()] {
      deliver.result_of([&] {
        if (Clock::now() >= budget_.deadline()) throw Error::timeout();
        return work(budget_);
      });
    });
    if (!queued) throw Error::overloaded();
    co_return co_await pending;
  }

  template <class Work>
  Task<ResultOf<Work>> offload(Work work) {
    return offload_to(pool_, std::move(work));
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
  Budget budget_ = Budget::unlimited();
};

}  // namespace sectional
