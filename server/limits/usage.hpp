#pragma once

#include <atomic>
#include <cstdint>

#include "base/budget.hpp"

namespace sectional {

/// What the requests to one database have taken from the node. `MemoryAllowance` and `RateLimits` update it.
struct Usage {
  std::atomic<std::uint64_t> claimed_bytes = 0;

  /// The limit in requests a second, or 0 for none, cached from version `rate_version` of the settings.
  std::atomic<std::uint64_t> rate = 0;
  std::atomic<std::uint64_t> rate_version = 0;
  /// When the requests admitted so far would have ended, had they come at exactly `rate`.
  std::atomic<Clock::time_point> paced_until{};
};

}  // namespace sectional
