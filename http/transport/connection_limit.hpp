#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace sectional {

struct Settings;

/// Limits client connections by `chttpd/max_connections` and by the process's descriptor limit, a quarter of which is
/// kept for the store, the sandbox and the replicator. One thread calls `admit`; any may query, or release a `Slot`.
class ConnectionLimit {
 public:
  struct Slot {
    /// The connection is counted until this is released.
    std::shared_ptr<void> hold;
    /// The connection is over the limit, and was accepted only to be sent a 503.
    bool rejected = false;
  };

  explicit ConnectionLimit(const Settings& settings);

  /// False while there is no room for another connection, not even to reject it.
  bool can_accept() const;
  Slot admit();
  /// Whether the limit is so near that idle connections should be closed early.
  bool is_near_limit() const;

 private:
  std::uint64_t capacity() const;

  const Settings& settings_;
  const std::uint64_t descriptors_;
  std::atomic<std::uint64_t> admitted_ = 0;
  std::atomic<std::uint64_t> rejected_ = 0;
};

}  // namespace sectional
