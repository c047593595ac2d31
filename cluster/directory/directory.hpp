#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "base/budget.hpp"
#include "cluster/directory/etcd.hpp"
#include "cluster/directory/roster.hpp"

namespace sectional::cluster {

/// The keys that say what the databases are and where their shards live, as this node knows them, and the way to change
/// them. A member's are in etcd (`EtcdDirectory`), and a standalone node's in its own store (`LocalDirectory`). Any
/// thread may call it.
class Directory {
 public:
  /// Receives the keys that have changed; a deleted key has version 0. One call runs at a time, after `roster` and
  /// `find` show the change.
  using Observer = std::function<void(const Listing& changes)>;

  Directory() = default;
  Directory(const Directory&) = delete;
  Directory& operator=(const Directory&) = delete;
  virtual ~Directory() = default;

  /// The observer is first told of every key.
  virtual void start(Observer observer) = 0;

  std::shared_ptr<const Roster> roster() const;
  EtcdValue find(const std::string& key) const;
  Listing list(const std::string& prefix) const;
  /// What `list` would hold, without a copy of it.
  struct Extent {
    std::size_t keys = 0;
    /// Of the values.
    std::size_t bytes = 0;
    std::string last_key;
  };
  Extent extent_of(const std::string& prefix) const;
  /// Whether etcd still has the member's lease, as far as is known here.
  bool has_lease(NodeId node) const { return find(key::of(key::kLeases, node)).version > 0; }
  /// The revision of the last transaction that the observer has been told of.
  EtcdRevision revision() const { return revision_; }
  /// Rises each time that the observer has been told of changes. Unlike `revision`, it does so on a standalone node
  /// too.
  std::uint64_t change_count() const { return change_count_; }
  /// Calls `action`, on any thread: with true once `revision` has been reached, or with false after a timeout.
  virtual void when_reached(EtcdRevision revision, std::function<void(bool)> action) = 0;

  // The remaining methods block, throw `Error`, and must not be called by the observer.

  /// Returns once the observer has been told of all that `find` shows now.
  virtual void await_observer() = 0;
  /// Commits the puts as one transaction. Returns false if a key did not have its expected revision. Either way, the
  /// observer is up to date on return.
  virtual bool try_commit(std::vector<Put> puts) = 0;
  /// Changes one key by compare-and-swap, and retries while it loses races. `change` gets the key's value, or nothing
  /// if the key does not exist, and returns false to leave the key as it is.
  void update(const std::string& key, const std::function<bool(std::optional<std::string>&)>& change);
  /// Repeats a compare-and-swap until it returns true. Throws `service_unavailable` if it loses races for too long.
  static void retry_races(const std::function<bool()>& attempt);

 protected:
  /// Adopts committed changes, and tells the observer. If that throws, they are told again with the next. One thread
  /// calls it at a time.
  void take(Listing changes);

  Observer observer_;
  mutable std::mutex mutex_;
  Listing mirror_;
  std::shared_ptr<const Roster> roster_ = std::make_shared<Roster>();
  std::atomic<EtcdRevision> revision_ = 0;

 private:
  Listing unobserved_;
  std::atomic<std::uint64_t> change_count_ = 0;
};

}  // namespace sectional::cluster
