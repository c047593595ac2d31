#pragma once

#include "cluster/replica/replica_host.hpp"

namespace sectional::cluster {

/// How far one replica's log is stored, committed and applied. A primary makes an entry only when the one before has
/// committed, so on every replica only the last entry can be in doubt.
class ReplicaLog {
 public:
  /// `last` is the last stored entry. It needs no payload if it has been applied.
  ReplicaLog(ReplicaHost& host, Entry last, Position applied);

  /// The last entry, which is on disk unless `is_storing`.
  const Entry& last() const { return last_; }
  Position end() const { return last_.id.position; }
  Position committed() const { return committed_; }
  Position applied() const { return applied_; }
  LogTail tail() const { return {committed_, last_.id}; }
  bool is_storing() const { return is_storing_; }

  /// `store` and `install` must not be called while `is_storing`.
  void store(std::vector<Entry> entries);
  void install(Snapshot snapshot);
  void commit(Position through);

  void on_stored() { is_storing_ = false; }
  void on_applied(Position through);

 private:
  ReplicaHost& host_;
  Entry last_;
  Position committed_;
  Position applied_;
  bool is_storing_ = false;
};

}  // namespace sectional::cluster
