#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "cluster/directory/directory.hpp"

namespace sectional::cluster {

DirectoryVersion version_of(const CatalogStore::Mirror& mirror);

/// Why a node that has stored `mirror` must not follow an etcd that holds `listing`: that etcd is empty, belongs to
/// another cluster, or is older than what the node has acted on. Nothing if the node may follow it.
std::optional<std::string> mismatch(const CatalogStore::Mirror& mirror, const Listing& listing);

/// A member's mirror of the cluster's keys in etcd, which its own thread keeps up to date. The mirror is also kept on
/// disk, so that a lost etcd can be restored from it. A failure throws `service_unavailable`.
class EtcdDirectory final : public Directory {
 public:
  EtcdDirectory(Etcd& etcd, CatalogStore& store) : etcd_(etcd), store_(store), stored_(store.mirror()) {}
  ~EtcdDirectory() override { stop(); }

  void start(Observer observer) override;
  void stop();

  void when_reached(EtcdRevision revision, std::function<void(bool)> action) override;
  void await_observer() override;
  bool try_commit(std::vector<Put> puts) override;

  /// Why the directory refuses to follow etcd, if it does.
  std::optional<std::string> refusal() const;
  /// Returns once the mirror has all that etcd had when it was called.
  void confirm();

  // While etcd is away, a node that missed the last transactions gets them from one that did not.

  /// The keys that have changed since a recent revision. Empty if none has, or if the revision is too old.
  Listing changes_since(EtcdRevision revision) const;
  /// Adopts what `changes_since` has returned on another node for this node's revision.
  void catch_up(const Listing& changes);

 private:
  struct Waiter {
    EtcdRevision revision;
    Deadline deadline;
    std::function<void(bool)> action;
  };

  void follow(const std::stop_token& stop);
  void list_and_watch(const std::stop_token& stop);
  void answer_waiters();
  void save_and_take(const Listing& changes);
  void await(Clock::duration timeout, const std::function<bool()>& has_caught_up);

  Etcd& etcd_;
  CatalogStore& store_;
  /// Held while changes are taken. It guards the next two: changes that could not be stored are tried with the next.
  std::mutex taking_mutex_;
  CatalogStore::Mirror stored_;
  CatalogStore::MirrorChanges unsaved_;

  std::condition_variable changed_;
  /// The keys of the last few changes, each with the revision before it.
  std::deque<std::pair<EtcdRevision, std::vector<std::string>>> recent_;
  std::vector<Waiter> waiters_;
  std::optional<std::string> refusal_;
  /// Interrupts the watch, which makes the thread list the keys again.
  std::stop_source watch_;
  std::jthread thread_;
};

}  // namespace sectional::cluster
