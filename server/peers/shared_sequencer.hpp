#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "base/budget.hpp"
#include "cluster/directory/records.hpp"

namespace sectional::cluster {

/// Draws a database's sequences on this node, from the node's lane of each tick in the window. Any thread may call it.
///
/// A feed may read up to a sequence once every primary's node has run `settle` for it. A primary that takes over later
/// draws from a higher window, so a token never needs to name a shard.
class SharedSequencer {
 public:
  /// The most consecutive sequences that one `draw` can give.
  static constexpr std::uint64_t kMaxConsecutive = std::uint64_t{1} << kCountBits;

  void set_window(std::uint8_t lane, TickWindow window);
  /// Whether the window has enough ticks left for one log entry.
  bool has_room() const;
  /// Whether so few ticks are left in `window` that its ceiling should be raised soon.
  bool is_running_out(TickWindow window) const;

  /// Draws `count` consecutive sequences above `after`, and returns the lowest. `first` is the commit's first sequence:
  /// pass 0 in the commit's first call, which sets it.
  Sequence draw(Sequence& first, std::uint64_t count, Sequence after);
  /// Call it with a commit's first sequence once the commit has been applied or abandoned.
  void finish(Sequence first);

  /// Ensures that no more sequences up to `through` are drawn, and waits for the commits that have drawn any of them.
  void settle(Sequence through, Budget& budget);
  /// Waits for all commits that have drawn a sequence so far.
  void drain(Budget& budget);

 private:
  void move_past(Sequence sequence);
  Sequence next() const { return tick_ << kTickShift | std::uint64_t{lane_} << kCountBits | count_; }
  void await(std::unique_lock<std::mutex>& lock, Sequence through, Budget& budget);

  mutable std::mutex mutex_;
  std::condition_variable finished_;
  std::uint8_t lane_ = 0;
  std::uint64_t ceiling_ = 0;
  std::uint64_t tick_ = 0;
  /// Always below `kLongestRun`.
  std::uint64_t count_ = 0;
  std::set<Sequence> open_;
};

}  // namespace sectional::cluster
