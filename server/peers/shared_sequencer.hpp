#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "base/budget.hpp"
#include "cluster/directory/records.hpp"

namespace sectional::cluster {

/// This node's part of a database's sequences: its lane of each tick in the window. Any thread may call it.
///
/// A feed may read up to a sequence once every primary has been through `settle` for it. One that takes over later
/// draws from a higher window, so a token never needs to name a shard.
class SharedSequencer {
 public:
  /// The most sequences in a row.
  static constexpr std::uint64_t kLongestRun = std::uint64_t{1} << kCountBits;

  void set_window(std::uint8_t lane, TickWindow window);
  /// Whether the window has room for an entry, and whether it should soon be made larger.
  bool has_room() const;
  bool is_running_out(TickWindow window) const;

  /// The first of `count` sequences in a row, above `after`. `first` is the commit's first sequence, or 0 until it has
  /// one.
  Sequence draw(Sequence& first, std::uint64_t count, Sequence after);
  /// Call once the commit has been applied or abandoned.
  void finish(Sequence first);

  /// Nothing will be drawn up to here any more. It waits for the commits that have drawn there.
  void settle(Sequence through, Budget& budget);
  /// Waits for the commits that have drawn by now.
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
