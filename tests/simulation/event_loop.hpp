#pragma once

#include <map>
#include <memory>

#include "base/async/executor.hpp"
#include "tests/simulation/scheduler.hpp"

namespace sectional::simulation {

/// The true time at which the calling fiber's clock reaches a deadline.
inline Time true_time_of(Deadline deadline) {
  return after_local(std::max(deadline, Deadline()) - Clock::now());
}

/// A thread that runs actions at their times: a node's network thread, its links' thread, or etcd.
class EventLoop final : public Executor {
 public:
  /// Actions of one time run in the order in which they were added.
  void run_at(Time time, std::function<void()> action) { add(time, std::move(action)); }
  void post(std::function<void()> action) override { run_at(now(), std::move(action)); }

  Timer at(Deadline when, std::function<void()> action) override {
    const auto key = add(true_time_of(when), std::move(action));
    return {nullptr, [actions = actions_, key](void* /*nothing*/) { actions->erase(key); }};
  }

  /// Runs actions on the calling fiber, until one of them calls `stop`.
  void run() {
    while (!is_stopped_) {
      const auto next = actions_->empty() ? kNever : actions_->begin()->first.first;
      next > now() ? void(wait(this, next)) : actions_->extract(actions_->begin()).mapped()();
    }
  }

  void stop() { is_stopped_ = true; }

 private:
  using Key = std::pair<Time, std::uint64_t>;

  Key add(Time time, std::function<void()> action) {
    const auto added = actions_->emplace(Key(time, ++count_), std::move(action)).first;
    if (added == actions_->begin()) wake(this);
    return added->first;
  }

  /// Timers may outlive the loop.
  const std::shared_ptr<std::map<Key, std::function<void()>>> actions_ =
      std::make_shared<std::map<Key, std::function<void()>>>();
  std::uint64_t count_ = 0;
  bool is_stopped_ = false;
};

}  // namespace sectional::simulation
