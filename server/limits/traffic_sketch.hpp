#pragma once

#include <mutex>
#include <string_view>
#include <vector>

#include "base/time_source.hpp"
#include "model/key_health.hpp"

namespace sectional {

struct RecentTraffic {
  std::uint64_t requests = 0;
  /// The busiest partitions first. Each amount is a lower bound, short by at most a 64th of all requests.
  std::vector<KeyShare> hottest;
  /// The mean age of the counted requests.
  Clock::duration mean_age{};
  /// Whether requests come so fast that the sketch forgets them for lack of room, and not for their age.
  bool is_saturated = false;
};

/// Merges the traffic of several nodes. A saturated sketch counts about the same number of requests however busy its
/// node is, so each part is first scaled to the time that the busiest node's sketch covers.
RecentTraffic merge_traffic(const std::vector<RecentTraffic>& parts);

/// Which partitions take the most requests, in a few kilobytes however many there are. It is Metwally's Space-Saving
/// summary, with all counts halved from time to time so that old requests fade. Any thread may call it.
class TrafficSketch {
 public:
  explicit TrafficSketch(const TimeSource& time) : time_(time) {}

  /// Counts a request. It never waits: if another thread holds the lock, the request goes uncounted.
  void record(std::string_view partition);
  RecentTraffic recent();

 private:
  struct Slot {
    std::size_t hash;
    std::uint64_t count;
    /// How much of the count was inherited from the partition that had the slot before.
    std::uint64_t overestimate;
    std::string partition;
  };

  void fade(Clock::time_point now);

  const TimeSource& time_;
  std::mutex mutex_;
  std::vector<Slot> slots_;
  std::uint64_t requests_ = 0;
  Clock::time_point halved_at_ = time_.now();
  /// When the counted requests came, on average.
  Clock::time_point mean_time_ = halved_at_;
  bool is_saturated_ = false;
};

}  // namespace sectional
