#pragma once

#include "cluster/directory/folder_stamp.hpp"

namespace sectional::cluster {

/// This node's lease in etcd, renewed by its own thread. It is valid only while the node can be sure that etcd has not
/// ended it, and that the directory was up to date less than a lease's lifetime ago. Any thread may call it.
class Lease {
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

  Lease(Etcd& etcd, Directory& directory, FolderStamp& stamp) : etcd_(etcd), directory_(directory), stamp_(stamp) {}

  void start(Options options);
  /// `stop` stops renewing and using the lease. `revoke` then ends it, so others take over at once. Both block.
  void stop();
  void revoke();

  /// The current lease, or the last one if the node holds none.
  Session session() const { return session_; }
  bool is_valid() const { return Clock::now() < valid_until_.load(); }
  bool holds(Session session) const { return is_valid() && session_ == session; }
  /// Throws `service_unavailable`, with the reason, unless the lease is valid.
  void require() const;
  /// What keeps the node from getting a lease, if it is something that waiting does not fix.
  std::optional<std::string> conflict() const;

 private:
  void keep(const std::stop_token& stop);
  /// Renews the lease, enrolling first if necessary. Returns false if the node cannot serve yet.
  bool renew();
  bool enrol();
  std::vector<Put> node_records(const Roster& roster);
  ClusterRecord cluster_record() const;
  void explain(std::string reason);

  Etcd& etcd_;
  Directory& directory_;
  FolderStamp& stamp_;
  Options options_;
  /// Only the renewing thread uses these two. `is_enrolled_` says whether `session_` may still be alive in etcd.
  bool is_enrolled_ = false;
  Clock::time_point confirmed_at_;
  std::atomic<Session> session_{};
  std::atomic<Deadline> valid_until_ = Deadline::min();
  mutable std::mutex mutex_;
  std::string reason_ = "It is starting.";
  std::optional<std::string> conflict_;
  std::jthread thread_;
};

}  // namespace sectional::cluster
