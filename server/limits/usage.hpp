#pragma once

#include <atomic>
#include <cstdint>

#include "base/budget.hpp"

namespace sectional {

/// What the requests to one database have taken from the node. `MemoryAllowance` and `RateLimits` keep it.
struct Usage {
  std::atomic<std::uint64_t> claimed_bytes = 0;

  /// Requests a second, or 0 for any number, as of a version of the settings.
  std::atomic<std::uint64_t> rate = 0;
  std::atomic<std::uint64_t> rate_version = 0;
  /// When the requests so far would have ended, had they come at that rate.
  std::atomic<Clock::time_point> paced_until{};
};

}  // namespace sectional
