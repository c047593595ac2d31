#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>

#include "base/budget.hpp"

namespace sectional {

/// A time that means the same on every node and after a restart. Sessions and logouts store it in this unit.
using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

/// The time that is stored as this many milliseconds since 1970.
inline WallTime wall_time(std::integral auto milliseconds) {
  return WallTime(WallTime::duration(static_cast<WallTime::rep>(milliseconds)));
}

/// Where the server gets the time, so that a test can set it. Any thread may call it.
class TimeSource {
 public:
  /// A time that never falls, for timeouts and leases.
  virtual Clock::time_point now() const = 0;
  /// The calendar's time, for what is stored or shown. It may jump either way.
  virtual WallTime wall() const = 0;

  std::int64_t seconds_since_1970() const { return std::chrono::system_clock::to_time_t(wall()); }

 protected:
  ~TimeSource() = default;
};

/// The machine's clocks.
class SystemTime final : public TimeSource {
 public:
  Clock::time_point now() const override { return Clock::now(); }
  WallTime wall() const override { return std::chrono::floor<WallTime::duration>(std::chrono::system_clock::now()); }
};

}  // namespace sectional
