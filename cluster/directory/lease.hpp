#pragma once

#include "cluster/directory/folder_stamp.hpp"

namespace sectional::cluster {

/// This node's membership. It counts only while the node can be sure that etcd has not ended it, and that the directory
/// was up to date less than a lease ago. Any thread may call it.
class Lease {
 public:
  struct Options {
    /// Without a lane.
    NodeRecord node;
    /// Without a session.
    MemberRecord member;
    std::chrono::seconds life;
    /// Why the node should leave its shards to others, if it should. It is asked every second.
    std::function<std::optional<std::string>()> unfitness;
  };

  Lease(Etcd& etcd, Directory& directory, FolderStamp& stamp) : etcd_(etcd), directory_(directory), stamp_(stamp) {}

  void start(Options options);
  /// Stops counting on the lease. `revoke` then ends it, which lets others take over at once. Both block.
  void stop();
  void revoke();

  /// The current or the last one.
  Session session() const { return session_; }
  bool is_valid() const { return Clock::now() < valid_until_.load(); }
  bool holds(Session session) const { return is_valid() && session_ == session; }
  /// Throws `service_unavailable` with the reason unless it is valid.
  void require() const;
  /// Why waiting would not make it valid, if that is so.
  std::optional<std::string> conflict() const;

 private:
  void keep(const std::stop_token& stop);
  /// False if the node has to wait.
  bool renew();
  bool enrol();
  std::vector<Put> node_records(const Roster& roster);
  ClusterRecord cluster_record() const;
  void explain(std::string reason);

  Etcd& etcd_;
  Directory& directory_;
  FolderStamp& stamp_;
  Options options_;
  /// These two are the thread's. The first says whether `session_` may be alive.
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
