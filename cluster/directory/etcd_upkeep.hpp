#pragma once

#include <atomic>

#include "base/time_source.hpp"
#include "cluster/directory/etcd.hpp"

namespace sectional::cluster {

/// Keeps etcd from filling up with the history of the cluster's keys, and notices if it has all the same.
class EtcdUpkeep {
 public:
  EtcdUpkeep(Etcd& etcd, const TimeSource& time) : etcd_(etcd), time_(time) {}

  /// The directory's observer calls it.
  void count(const Listing& changes);
  /// Makes the next compaction due now, and has it keep no history.
  void compact_soon() { is_urgent_ = true; }
  /// Does what is due. `revision` is the directory's. It blocks. One thread calls it and `compact_soon`.
  void run(bool may_compact, EtcdRevision revision);
  bool is_full() const { return is_full_; }

 private:
  Etcd& etcd_;
  const TimeSource& time_;
  /// About how much history the cluster has added since `mark_`.
  std::atomic<std::size_t> history_bytes_ = 0;
  /// The next compaction goes up to here. What is newer stays, for the watches and the listings that are under way.
  EtcdRevision mark_ = 0;
  bool is_urgent_ = false;
  Deadline next_look_;
  std::atomic<bool> is_full_ = false;
};

}  // namespace sectional::cluster
