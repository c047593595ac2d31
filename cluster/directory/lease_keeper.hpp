#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "cluster/directory/etcd_directory.hpp"
#include "cluster/directory/evictor.hpp"
#include "cluster/directory/folder_stamp.hpp"
#include "cluster/directory/lease.hpp"
#include "cluster/directory/tick_loans.hpp"

namespace sectional::cluster {

/// Makes this node a member and keeps it one, on its own thread. It extends the `Lease` only while the node can be sure
/// that nobody has evicted it, and that its directory was up to date less than a lease's lifetime ago. Either etcd
/// says so, or all other members do. Any thread may call it.
class LeaseKeeper {
 public:
  struct Parts {
    Lease& lease;
    const TimeSource& time;
    Etcd& etcd;
    EtcdDirectory& directory;
    FolderStamp& stamp;
    TickLoans& loans;
  };
  struct Options {
    /// This node's records, without what is decided at enrolment.
    NodeRecord node;
    MemberRecord member;
    /// Returns why the node should give up its lease and its shards, if it should. It is called before each renewal.
    std::function<std::optional<std::string>()> unfitness;
    /// Returns whether all other members have confirmed that they have this node's directory. It blocks briefly.
    std::function<bool()> is_known_to_all;
  };

  explicit LeaseKeeper(const Parts& parts) : parts_(parts) {}

  void start(Options options);
  /// Makes the thread look for members to evict now.
  void wake();
  /// `stop` stops renewing the lease. `leave` then ends the session, so that others take over at once. Both block.
  void stop() { thread_ = {}; }
  void leave();
  /// What keeps the node from getting a lease, if it is something that waiting does not fix.
  std::optional<std::string> conflict() const;

  // Serving while etcd is away.

  /// Whether etcd has missed a renewal, and has confirmed none since.
  bool misses_etcd() const;
  /// Whether this node vouches for another. It does only while it misses etcd too, or has just done so. A node that
  /// alone cannot reach etcd is better replaced.
  bool vouch_for(Member asker, EtcdRevision revision);
  /// Extends the lease, because all other members have vouched for `session` since `asked`.
  void extend_as_vouched(Session session, Clock::time_point asked) { extend(session, asked, false); }

 private:
  std::chrono::milliseconds life() const { return std::chrono::seconds(options_.member.lease_seconds); }
  Member self() const { return {options_.node.id, parts_.lease.session()}; }
  void keep(const std::stop_token& stop);
  /// Renews the lease, enrolling first if necessary. Returns false if there is more to do soon.
  bool renew();
  /// Makes sure that the node is a member with a lease in etcd. Returns false if that has to wait.
  bool attend();
  bool enrol();
  Put lease_put();
  bool establish();
  void extend(Session session, Clock::time_point asked, bool is_by_etcd);
  /// Stops serving until etcd confirms a renewal.
  void suspend();
  void release_etcd_lease();
  std::vector<Put> node_records(const Roster& roster);
  ClusterRecord cluster_record() const;
  void explain(const std::string& reason);

  const Parts parts_;
  Options options_;
  Evictor evictor_{parts_.directory, parts_.time};
  /// Only the renewing thread uses these two. A session may outlast several leases in etcd.
  std::optional<EtcdLease> etcd_lease_;
  Clock::time_point confirmed_at_;

  /// An unfit node does not serve, but still vouches for the others while etcd is away.
  std::atomic<bool> is_unfit_ = false;

  mutable std::mutex mutex_;
  std::condition_variable_any woken_;
  bool is_woken_ = false;
  bool is_suspended_ = true;
  /// When the last renewal that etcd confirmed was asked for, and when the last gap in those ended.
  Clock::time_point renewed_at_;
  Clock::time_point regained_at_ = Clock::time_point::min();
  std::optional<std::string> conflict_;
  std::jthread thread_;
};

}  // namespace sectional::cluster
