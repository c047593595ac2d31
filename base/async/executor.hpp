#pragma once

#include <coroutine>
#include <functional>
#include <memory>

#include "base/async/task.hpp"
#include "base/budget.hpp"

namespace sectional {

/// A network thread, as the coroutines that live on it see it.
class Executor {
 public:
  /// A handle to a scheduled action. Destroying the handle cancels the action.
  using Timer = std::shared_ptr<void>;

  virtual ~Executor() = default;

  /// Queues `action` to run on the executor's thread. Any thread may call it.
  virtual void post(std::function<void()> action) = 0;
  /// Only the executor's own thread may start or destroy a timer.
  [[nodiscard]] virtual Timer at(Deadline when, std::function<void()> action) = 0;
};

/// A result that another thread will deliver. The first delivery counts, and resumes the awaiter on its executor.
template <class T>
class Pending {
  struct State {
    Executor& home;
    std::optional<Outcome<T>> outcome;
    std::coroutine_handle<> awaiter;
  };

 public:
  /// Delivers from any thread, even after the awaiter has gone.
  class Deliver {
   public:
    explicit Deliver(std::shared_ptr<State> state) : state_(std::move(state)) {}

    /// Delivers what `work` returns or throws.
    template <class Work>
    void result_of(Work&& work) const {
      auto outcome = std::make_shared<Outcome<T>>();
      outcome->capture(work);
      state_->home.post([state = state_, outcome = std::move(outcome)] {
        if (state->outcome) return;
        state->outcome = std::move(*outcome);
        if (state->awaiter) state->awaiter.resume();
      });
    }

   private:
    std::shared_ptr<State> state_;
  };

  explicit Pending(Executor& home) : state_(std::make_shared<State>(State{home})) {}

  Deliver deliver() const { return Deliver(state_); }

  bool await_ready() const noexcept { return state_->outcome.has_value(); }
  void await_suspend(std::coroutine_handle<> awaiter) noexcept { state_->awaiter = awaiter; }
  T await_resume() { return state_->outcome->take(); }

 private:
  std::shared_ptr<State> state_;
};

}  // namespace sectional
