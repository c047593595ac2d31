#pragma once

#include <mutex>

#include "cluster/directory/directory.hpp"

namespace sectional::cluster {

/// Detects whether this node's data folder is the one that the cluster last knew, or an older copy of it.
///
/// A counter is kept in the folder and in etcd, and is raised in that order, so a folder with a lower count than etcd's
/// is old. It is raised with each new lease, and before a primary is left as the only in-sync replica. That misses a
/// copy of the folder taken from the running node since the last raise. Such a folder lacks the mark of a clean stop,
/// so its replicas compare their logs with those on other nodes before they lead (`LogComparison`).
///
/// Any thread but the directory's may call it. Every method except `was_closed` blocks, and throws `Error`.
class FolderStamp {
 public:
  FolderStamp(NodeId self, Directory& directory, CatalogStore& store)
      : self_(self), directory_(directory), store_(store), stamp_(store.stamp()), was_closed_(stamp_.is_closed) {}

  /// Whether the folder was left by a clean stop.
  bool was_closed() const { return was_closed_; }

  /// Call it before each new lease, once the last one has ended. If the folder is old, it marks all the node's replicas
  /// as out of sync in etcd, so that they catch up like any replica that has fallen behind.
  void open();
  /// Raises the counter, in the folder and then in etcd.
  void advance();
  /// Marks a clean stop. Call it once the replicas have stopped writing, and only if each of them is verified.
  void close();

 private:
  std::uint64_t count_in_etcd() const;
  void distrust_replicas() const;
  void advance_locked();

  const NodeId self_;
  Directory& directory_;
  CatalogStore& store_;
  std::mutex mutex_;
  StampRecord stamp_;
  const bool was_closed_;
  bool is_open_ = false;
};

}  // namespace sectional::cluster
