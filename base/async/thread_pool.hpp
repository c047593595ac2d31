#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "base/tenant.hpp"

namespace sectional {

/// Threads for work that blocks, started as they are needed. Tenants take turns, and one starts a job only while it has
/// fewer running than there are threads left, so its slow jobs never hold them all. Any thread may call it.
class ThreadPool {
 public:
  /// New work is turned away first, so that what has begun can end.
  enum class Stage { first, later };

  ThreadPool(std::size_t max_threads, std::size_t max_queued);
  /// Waits for the jobs that are running, and drops the rest.
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// False if the queue is full, or for a first job if its tenant's are long or slow to start. A job must not throw.
  [[nodiscard]] bool try_post(std::function<void()> job, Tenant tenant = Tenant::server, Stage stage = Stage::later);

  struct Load {
    std::size_t queued;
    std::size_t running;
    std::size_t max_threads;
  };
  Load load() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sectional
