#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/time_source.hpp"
#include "cluster/directory/directory.hpp"

namespace sectional::cluster {

/// Ends the sessions of members whose leases in etcd have run out, which lets their shards get new primaries.
///
/// Such a member may still serve, if etcd is away and all the members that it knows vouch for it. To vouch is to
/// promise not to evict it for the length of its lease. So a member that it is sure to know, an established one, evicts
/// it once its own promise is over. Any other does so only if the member may not serve without etcd.
///
/// Any thread may call it.
class Evictor {
 public:
  Evictor(Directory& directory, const TimeSource& time) : directory_(directory), time_(time) {}

  /// Makes that promise, unless this node knows of another revision than the asker, or may just have evicted someone.
  bool vouch_for(Member asker, EtcdRevision revision);
  /// Evicts whoever is due. `self` must be a member. One thread calls it. It blocks, and throws as `Directory` does.
  void evict_lapsed(NodeId self);

 private:
  bool is_due(const MemberRecord& member, NodeId self) const;

  Directory& directory_;
  const TimeSource& time_;
  /// An earlier process of this node may have vouched for anyone until now.
  const Clock::time_point started_at_ = time_.now();
  std::mutex mutex_;
  std::map<NodeId, Clock::time_point> vouched_at_;
  /// The roster that `evict_lapsed` last saw, and since when.
  std::shared_ptr<const Roster> roster_;
  Clock::time_point roster_since_;
  /// The revision of `key::kEnrolments` on which the last eviction depends. While that is current, it may yet happen.
  std::optional<EtcdRevision> evicting_at_;
};

}  // namespace sectional::cluster
