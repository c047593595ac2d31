#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace sectional {

struct Settings;

/// Counts clients' connections against `chttpd/max_connections` and the process's limit on descriptors, of which they
/// leave a quarter to the store, the sandbox and the replicator. One thread admits, and any may ask or let go.
class ConnectionLimit {
 public:
  struct Seat {
    /// The connection counts as long as this lives.
    std::shared_ptr<void> hold;
    /// It is past the limit, and open only to be told so.
    bool turned_away = false;
  };

  explicit ConnectionLimit(const Settings& settings);

  /// False while there is no room even to turn a connection away.
  bool can_accept() const;
  Seat admit();
  /// Whether so few seats are left that silent connections should give theirs up.
  bool is_crowded() const;

 private:
  std::uint64_t seats() const;

  const Settings& settings_;
  const std::uint64_t descriptors_;
  std::atomic<std::uint64_t> seated_ = 0;
  std::atomic<std::uint64_t> turned_away_ = 0;
};

}  // namespace sectional
