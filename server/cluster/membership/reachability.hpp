#pragma once

#include <atomic>
#include <mutex>

#include "cluster/directory/heartbeats.hpp"
#include "server/peers/context.hpp"

namespace sectional::cluster {

/// Runs a member's `Heartbeats` on its links. Any thread may call it.
class Reachability {
 public:
  explicit Reachability(const Context& context) : context_(context), heartbeats_(context.self) {}

  void start() { beat(); }
  /// Call it before the messenger stops.
  void stop() { is_stopped_ = true; }
  bool hears_half() const;

 private:
  Members members_with_leases() const;
  void beat();

  const Context& context_;
  std::atomic<bool> is_stopped_ = false;
  mutable std::mutex mutex_;
  Heartbeats heartbeats_;
};

}  // namespace sectional::cluster
