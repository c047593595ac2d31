#pragma once

#include <mutex>
#include <string_view>
#include <vector>

#include "base/budget.hpp"
#include "model/key_health.hpp"

namespace sectional {

struct RecentTraffic {
  std::uint64_t requests = 0;
  /// The busiest first. Each has had at least its amount, and at most a 64th of all requests more.
  std::vector<KeyShare> hottest;
  /// How long ago those requests came, on average.
  Clock::duration mean_age{};
  /// Whether requests come so fast that the sketch forgets them for lack of room, and not for their age.
  bool is_saturated = false;
};

/// The traffic of several nodes as one. A saturated sketch counts about as many requests however busy its node is, so
/// each part is first scaled to the time that the busiest node's sketch covers.
RecentTraffic merge_traffic(const std::vector<RecentTraffic>& parts);

/// Which partitions take the most requests, in a few kilobytes however many there are. It is Metwally's Space-Saving
/// summary, with all counts halved from time to time so that old requests fade. Any thread may call it.
class TrafficSketch {
 public:
  /// Never waits: a request that meets another here goes uncounted.
  void note(std::string_view partition);
  RecentTraffic recent();

 private:
  struct Slot {
    std::size_t hash;
    std::uint64_t count;
    /// How much of the count was inherited from the partition that had the slot before.
    std::uint64_t doubt;
    std::string partition;
  };

  void fade(Clock::time_point now);

  std::mutex mutex_;
  std::vector<Slot> slots_;
  std::uint64_t requests_ = 0;
  Clock::time_point halved_at_ = Clock::now();
  /// When the counted requests came, on average.
  Clock::time_point mean_time_ = halved_at_;
  bool is_saturated_ = false;
};

}  // namespace sectional
