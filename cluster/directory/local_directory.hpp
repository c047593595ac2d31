#pragma once

#include "cluster/directory/directory.hpp"

namespace sectional::cluster {

/// A standalone node's only session. It is the same in every process, so the node leads its shards from the start.
inline constexpr Session kStandaloneSession{1};

/// The directory of a standalone node: the same keys as in etcd, in the node's own store. A commit is synced, and its
/// caller runs the observer.
class LocalDirectory final : public Directory {
 public:
  /// `keys` are the stored keys, and `self` the only node, which is a member for good.
  LocalDirectory(CatalogStore& store, const CatalogStore::Mirror& keys, const NodeRecord& self);

  /// Returns once the observer has been told of every key.
  void start(Observer observer) override;
  void when_reached(EtcdRevision /*revision*/, std::function<void(bool)> action) override { action(true); }
  void await_observer() override { const std::lock_guard lock(commit_mutex_); }
  bool try_commit(std::vector<Put> puts) override;

 private:
  CatalogStore& store_;
  Listing first_;
  std::mutex commit_mutex_;
  EtcdRevision last_revision_ = 1;
};

}  // namespace sectional::cluster
