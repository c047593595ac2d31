#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace sectional {

/// Threads for work that blocks, started as they are needed. Any thread may call it.
class ThreadPool {
 public:
  ThreadPool(std::size_t max_threads, std::size_t max_queued);
  /// Waits for the jobs that are running, and drops the rest.
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// False if the queue is full. A job must not throw.
  [[nodiscard]] bool try_post(std::function<void()> job);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sectional
