#pragma once

#include "cluster/directory/etcd_directory.hpp"
#include "cluster/directory/folder_stamp.hpp"
#include "cluster/directory/lease.hpp"

namespace sectional::cluster {

/// Takes and renews this node's lease in etcd, on its own thread. The lease is valid only while the node can be sure
/// that etcd has not ended it, and that the directory was up to date less than a lease's lifetime ago. Any thread may
/// call it.
class LeaseKeeper {
 public:
  struct Options {
    /// This node's record. Its lane is filled in at enrolment.
    NodeRecord node;
    /// This node's addresses. The session is filled in at enrolment.
    MemberRecord member;
    std::chrono::seconds life;
    /// Returns why the node should give up its lease and its shards, if it should. It is called before each renewal.
    std::function<std::optional<std::string>()> unfitness;
  };

  LeaseKeeper(Lease& lease, const TimeSource& time, Etcd& etcd, EtcdDirectory& directory, FolderStamp& stamp)
      : lease_(lease), time_(time), etcd_(etcd), directory_(directory), stamp_(stamp) {}

  void start(Options options);
  /// `stop` stops renewing the lease. `revoke` then ends it, so others take over at once. Both block.
  void stop() { thread_ = {}; }
  void revoke();

  /// What keeps the node from getting a lease, if it is something that waiting does not fix.
  std::optional<std::string> conflict() const;

 private:
  void keep(const std::stop_token& stop);
  /// Renews the lease, enrolling first if necessary. Returns false if the node cannot serve yet.
  bool renew();
  bool enrol();
  std::vector<Put> node_records(const Roster& roster);
  ClusterRecord cluster_record() const;
  void explain(const std::string& reason);

  Lease& lease_;
  const TimeSource& time_;
  Etcd& etcd_;
  EtcdDirectory& directory_;
  FolderStamp& stamp_;
  Options options_;
  /// Only the renewing thread uses these two. `is_enrolled_` says whether the session may still be alive in etcd.
  bool is_enrolled_ = false;
  Clock::time_point confirmed_at_;
  mutable std::mutex mutex_;
  std::optional<std::string> conflict_;
  std::jthread thread_;
};

}  // namespace sectional::cluster
