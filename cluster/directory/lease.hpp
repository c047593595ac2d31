#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "base/time_source.hpp"
#include "cluster/membership.hpp"

namespace sectional::cluster {

/// This node's right to serve. A member's lasts as long as `LeaseKeeper` extends it, and a standalone node's
/// until the node stops. Any thread may call it.
class Lease {
 public:
  explicit Lease(const TimeSource& time) : time_(time) {}

  /// The current session, or the last one if the node has none.
  Session session() const { return session_; }
  bool is_valid() const { return time_.now() < valid_until_.load(); }
  bool holds(Session session) const { return is_valid() && session_ == session; }

  /// Throws `service_unavailable`, with the reason, unless the lease is valid.
  void require() const {
    if (is_valid()) return;
    const std::lock_guard lock(mutex_);
    if (is_stopping_) throw Error::stopping();
    throw Error::unavailable("This node cannot serve, because it has no lease from etcd. " + reason_);
  }

  void set_session(Session session) { session_ = session; }
  void extend(Deadline until) { valid_until_ = std::max(valid_until_.load(), until); }
  void end() { valid_until_ = Deadline::min(); }
  /// Ends the lease because the node is stopping.
  void end_for_good() {
    is_stopping_ = true;
    end();
  }

  /// Sets why the node has no lease, and returns whether that is news.
  bool explain(const std::string& reason) {
    const std::lock_guard lock(mutex_);
    return std::exchange(reason_, reason) != reason;
  }

 private:
  const TimeSource& time_;
  std::atomic<Session> session_{};
  std::atomic<Deadline> valid_until_ = Deadline::min();
  std::atomic<bool> is_stopping_ = false;
  mutable std::mutex mutex_;
  std::string reason_ = "It is starting.";
};

}  // namespace sectional::cluster
