#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <set>

#include "base/budget.hpp"
#include "cluster/directory/records.hpp"

namespace sectional::cluster {

/// Draws a database's sequences on this node. Shards commit independently, so 101 can be on disk before 100, and a feed
/// that went up to 101 then would never show 100. So a feed reads up to a sequence only once every primary's node has
/// run `settle` for it. Any thread may call it.
///
/// A standalone node draws every number. A member draws from its own lane of each tick in the window. A primary that
/// takes over later draws from a higher window, so a token never needs to name a shard.
class Sequencer {
 public:
  explicit Sequencer(bool draws_all) : draws_all_(draws_all) {}

  /// The most consecutive sequences that one `draw` can give.
  std::uint64_t max_consecutive() const { return draws_all_ ? UINT64_MAX : kLaneWidth; }

  void set_window(std::uint8_t lane, TickWindow window);
  /// Lets it draw up to a ceiling that the members have lent: see `TickLoans`.
  void raise_ceiling(std::uint64_t ceiling);
  /// The ceiling to ask for when it `is_running_out`.
  std::uint64_t next_ceiling() const;
  /// Whether the window has enough ticks left for one log entry.
  bool has_room() const;
  /// Whether so few ticks are left in the window that its ceiling should be raised soon.
  bool is_running_out() const;

  /// Draws `count` consecutive sequences above `after`, and returns the lowest. `first` is the commit's first sequence:
  /// pass 0 in the commit's first call, which sets it.
  Sequence draw(Sequence& first, std::uint64_t count, Sequence after);
  /// Call it with a commit's first sequence once the commit has been abandoned, or applied up to `last`.
  void finish(Sequence first, Sequence last = 0);
  /// Call it with the last sequence of each shard that is opened.
  void resume_after(Sequence last);
  /// The highest sequence that this node's replicas have applied. Lower ones may still be in flight.
  Sequence newest() const { return newest_; }

  /// Ensures that no more sequences up to `through` are drawn, and waits for the commits that have drawn any of them.
  void settle(Sequence through, Budget& budget);
  /// Waits for all commits that have drawn a sequence so far.
  void drain(Budget& budget);

 private:
  static constexpr std::uint64_t kLaneWidth = std::uint64_t{1} << kCountBits;

  /// Makes `next_` this node's first sequence from `least` on, unless it is higher.
  void skip_to(Sequence least);
  void await(std::unique_lock<std::mutex>& lock, Sequence through, Budget& budget);

  const bool draws_all_;
  mutable std::mutex mutex_;
  std::condition_variable finished_;
  std::uint8_t lane_ = 0;
  std::uint64_t ceiling_ = 0;
  Sequence next_ = 1;
  std::atomic<Sequence> newest_ = 0;
  /// The first sequence of each commit in progress.
  std::set<Sequence> open_;
};

}  // namespace sectional::cluster
