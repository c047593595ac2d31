#pragma once

#include <condition_variable>
#include <thread>

#include "base/budget.hpp"
#include "cluster/directory/etcd.hpp"
#include "cluster/directory/roster.hpp"
#include "storage/catalog/member_store.hpp"

namespace sectional::cluster {

DirectoryVersion version_of(const MemberStore::Mirror& mirror);

/// Why a node that has stored `mirror` must not follow an etcd that holds `listing`: that etcd is empty, belongs to
/// another cluster, or is older than what the node has acted on. Nothing if the node may follow it.
std::optional<std::string> mismatch(const MemberStore::Mirror& mirror, const Listing& listing);

/// This node's mirror of the cluster's keys in etcd, and the way to change them. The mirror is also kept on disk, so
/// that a lost etcd can be restored from it. Any thread may call it.
class Directory {
 public:
  /// Receives the keys that have changed; a deleted key has version 0. It runs on the directory's thread, after
  /// `roster` has changed and before `revision` does.
  using Observer = std::function<void(const Listing& changes)>;

  Directory(Etcd& etcd, MemberStore& store) : etcd_(etcd), store_(store), stored_(store.mirror()) {}
  ~Directory() { stop(); }

  void start(Observer observer);
  void stop();

  std::shared_ptr<const Roster> roster() const;
  EtcdValue find(const std::string& key) const;
  Listing list(const std::string& prefix) const;
  /// The etcd revision of the last transaction that the observer has been told of.
  EtcdRevision revision() const { return revision_; }
  /// Calls `action`, on any thread: with true once the mirror has reached `revision`, or with false after a timeout.
  void when_reached(EtcdRevision revision, std::function<void(bool)> action);
  /// Why the directory refuses to follow etcd, if it does.
  std::optional<std::string> refusal() const;

  // The remaining methods block, throw `service_unavailable`, and must not be called by the observer.

  /// Returns once the mirror has all that etcd had when it was called.
  void confirm();
  /// Returns once `revision` covers all that `find` shows now.
  void await_observer();
  /// Commits the puts as one transaction. Returns false if a key did not have its expected revision. Either way, the
  /// mirror has caught up on return.
  bool try_commit(std::vector<Put> puts);
  /// Changes one key by compare-and-swap, and retries while it loses races. `change` gets the key's value, or nothing
  /// if the key does not exist, and returns false to leave the key as it is.
  void update(const std::string& key, const std::function<bool(std::optional<std::string>&)>& change);

 private:
  struct Waiter {
    EtcdRevision revision;
    Deadline deadline;
    std::function<void(bool)> action;
  };

  void follow(const std::stop_token& stop);
  void list_and_watch(const std::stop_token& stop);
  void answer_waiters();
  void take(Listing changes);
  void save(const Listing& changes);
  void await(Clock::duration timeout, const std::function<bool()>& has_caught_up);

  Etcd& etcd_;
  MemberStore& store_;
  /// Only the directory's thread uses these four. Changes that could not be stored, or that made the observer throw,
  /// are tried again with the next change.
  MemberStore::Mirror stored_;
  std::map<std::string, std::optional<std::string>> unsaved_;
  Listing unobserved_;
  Observer observer_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Listing mirror_;
  std::shared_ptr<const Roster> roster_ = std::make_shared<Roster>();
  std::atomic<EtcdRevision> revision_ = 0;
  std::vector<Waiter> waiters_;
  std::optional<std::string> refusal_;
  /// Interrupts the watch, which makes the thread list the keys again.
  std::stop_source watch_;
  std::jthread thread_;
};

}  // namespace sectional::cluster
