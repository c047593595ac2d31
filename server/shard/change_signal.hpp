#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "model/ids.hpp"

namespace sectional {

/// Wakes the subscribers to a database or to one of its partitions. Any thread may call it.
class ChangeSignal : public std::enable_shared_from_this<ChangeSignal> {
 public:
  /// Once it is destroyed, its callback is not running and is never called again.
  using Subscription = std::shared_ptr<void>;

  /// `callback` runs after each commit that changes the scope, and on `close`. For a commit on this node,
  /// that is before it is acknowledged. It runs on a writer's thread, so it must be brief, and must not call this
  /// signal.
  [[nodiscard]] Subscription subscribe(const Scope& scope, std::function<void()> callback);

  bool has_subscribers() const { return subscribers_ > 0; }
  void notify(const std::vector<Scope>& changed);
  /// Wakes every subscriber, for when any partition may have changed.
  void notify_all();

  /// Says that no more changes will come: the database is deleted, or the server is stopping.
  void close();
  bool closed() const { return closed_; }

 private:
  std::mutex mutex_;
  std::multimap<Scope, std::function<void()>> callbacks_;
  std::atomic<std::size_t> subscribers_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace sectional
