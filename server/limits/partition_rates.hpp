#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "base/budget.hpp"

namespace sectional {

/// Holds one database's partitions to their rates, for a whole cluster. The node that leads a partition's shard keeps
/// its token bucket, and the others borrow from that. It remembers only the partitions of the last second. Any thread
/// may call it.
class PartitionRates {
 public:
  /// Takes up to `wanted` requests out of the partition's bucket, which holds one second's worth. Returns how many.
  std::uint64_t take(const std::string& key, std::uint64_t rate, std::uint64_t wanted, Clock::time_point now);

  /// What becomes of a request to a partition whose bucket is on another node.
  struct Verdict {
    bool is_admitted = false;
    /// If not 0, nothing is decided yet: ask that node for this many, and tell `settle` its answer.
    std::uint64_t to_borrow = 0;
  };
  Verdict take_borrowed(const std::string& key, std::uint64_t rate, Clock::time_point now);
  /// The request that asked uses the first of those that were granted, and the rest are kept for a second.
  void settle(const std::string& key, std::uint64_t rate, std::uint64_t granted, Clock::time_point now);

 private:
  struct Pace {
    /// When the requests that were taken here would have ended, had they come at exactly the rate.
    Clock::time_point paced_until;
    /// What is left of the latest loan, its size, and when it came.
    std::uint64_t borrowed = 0;
    std::uint64_t loan = 0;
    Clock::time_point lent_at;
    /// The lender is not asked again before this time, since it had nothing.
    Clock::time_point refused_until;
    bool is_asking = false;
  };

  /// `mutex_` must be held.
  Pace& pace_of(const std::string& key, Clock::time_point now);

  std::mutex mutex_;
  std::unordered_map<std::string, Pace> paces_;
  /// The size at which the partitions that have been quiet are next forgotten.
  std::size_t sweep_at_ = 0;
};

}  // namespace sectional
