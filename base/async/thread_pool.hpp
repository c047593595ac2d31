#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include "base/tenant.hpp"

namespace sectional {

/// Threads for work that blocks, started as they are needed. Tenants take turns. A tenant starts a job only while it
/// runs fewer jobs than there are free threads, so its slow jobs never hold them all. A tenant's own share is divided
/// in the same way among its subtenants, such as a database's partitions. Any thread may call it.
class ThreadPool {
 public:
  /// Whether a job is its request's first. Under load, first jobs are refused so that requests in progress can finish.
  enum class Stage { first, later };

  ThreadPool(std::size_t max_threads, std::size_t max_queued);
  /// Waits for the jobs that are running, and drops the rest.
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Queues a job, which must not throw. Returns false if the pool is full or stopping, or for a `first` job if its
  /// tenant's queue is long or slow.
  [[nodiscard]] bool try_post(std::function<void()> job, Tenant tenant = Tenant::server, Stage stage = Stage::later,
                              std::optional<Tenant> subtenant = std::nullopt);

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
