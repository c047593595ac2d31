#pragma once

#include <mutex>

#include "cluster/directory/directory.hpp"

namespace sectional::cluster {

/// Tells whether this node's folder is the one that the cluster last knew, or an older copy of it.
///
/// A count is kept in the folder and in etcd, and is raised in that order, so a folder whose count is the lower is old.
/// It is raised with each new lease, and before a primary is left as the only copy in sync. That leaves copies that
/// were taken from a running node since: those lack the mark of a clean stop, and their logs are compared with those
/// of other nodes before they lead (`LogComparison`).
///
/// Any thread but the directory's may call it. All but `was_closed` block, and throw `Error`.
class FolderStamp {
 public:
  FolderStamp(NodeId self, Directory& directory, MemberStore& store)
      : self_(self), directory_(directory), store_(store), stamp_(store.stamp()), was_closed_(stamp_.is_closed) {}

  /// Whether the folder was left by a clean stop.
  bool was_closed() const { return was_closed_; }

  /// Call it before each new lease, once the last one has ended. If the folder is old, it takes all the node's copies
  /// out of sync in etcd, so that they catch up as any that have fallen behind.
  void open();
  void advance();
  /// Call it at a clean stop, once the copies write no more, and only if each is verified.
  void close();

 private:
  std::uint64_t count_in_etcd() const;
  void distrust_replicas() const;
  void advance_locked();

  const NodeId self_;
  Directory& directory_;
  MemberStore& store_;
  std::mutex mutex_;
  StampRecord stamp_;
  const bool was_closed_;
  bool is_open_ = false;
};

}  // namespace sectional::cluster
