#pragma once

#include <atomic>

#include "base/time_source.hpp"

namespace sectional {

/// Clocks that move only when the test moves them.
class ManualTime final : public TimeSource {
 public:
  Clock::time_point now() const override { return Clock::time_point(std::chrono::hours(1)) + elapsed_.load(); }
  WallTime wall() const override {
    return WallTime(std::chrono::seconds(1'800'000'000)) + std::chrono::floor<WallTime::duration>(elapsed_.load());
  }

  void advance(Clock::duration by) { elapsed_ = elapsed_.load() + by; }

 private:
  std::atomic<Clock::duration> elapsed_{};
};

}  // namespace sectional
