#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <set>

#include "base/budget.hpp"
#include "model/ids.hpp"

namespace sectional {

/// The one counter from which a database's shards draw their sequences. Shards commit independently, so 101 can be
/// on disk before 100; a feed that went up to 101 then would never show 100. Any thread may call it.
class Sequencer {
 public:
  /// The sequences that one commit has drawn.
  struct Ticket {
    Sequence first = 0;
    Sequence last = 0;
  };

  explicit Sequencer(Sequence last) : drawn_(last), newest_(last) {}

  /// Draws `count` consecutive sequences, and returns the first. No settled sequence ever lies between two of them.
  Sequence draw(Ticket& ticket, std::uint64_t count);
  /// Call once the ticket's commit has succeeded or failed, and before it is acknowledged.
  void finish(const Ticket& ticket, bool committed);

  /// The highest sequence that has committed. Lower ones may still be in flight.
  Sequence newest() const { return newest_; }
  /// A sequence that covers every acknowledged write, and below which nothing more will commit.
  /// It waits for at most the commits that are in progress.
  Sequence settled(Budget& budget);

 private:
  std::mutex mutex_;
  std::condition_variable finished_;
  Sequence drawn_;
  std::atomic<Sequence> newest_;
  /// The first sequence of each commit in progress.
  std::set<Sequence> open_;
};

}  // namespace sectional
