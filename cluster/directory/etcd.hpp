#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace sectional::cluster {

/// etcd's revision counter, which rises with every change of any key.
using EtcdRevision = std::int64_t;

enum class EtcdLease : std::int64_t {};

struct EtcdValue {
  std::string value;
  /// The revision of the key's last change, or 0 if the key does not exist.
  EtcdRevision revision = 0;
  /// How many times the key has been written since it was created, or 0 if it does not exist.
  std::int64_t version = 0;
};

/// Values by their keys, which lack the cluster's prefix.
using Listing = std::map<std::string, EtcdValue>;

struct Put {
  std::string key;
  /// The new value. Without one, the key is deleted.
  std::optional<std::string> value;
  /// The revision that the key must have for any put of the transaction to happen.
  std::optional<EtcdRevision> expected;
  /// If set, etcd deletes the key when this lease ends.
  EtcdLease lease{};
};

/// The cluster's keys in etcd. Any thread may call it, and every method blocks. A failure throws `service_unavailable`.
class Etcd {
 public:
  struct Transaction {
    std::vector<Put> puts;
    /// The revisions that other keys must have for the puts to happen.
    std::map<std::string, EtcdRevision> conditions;
    /// The key is read after the puts, or instead of them if they fail.
    std::string key_to_read;
  };
  struct Outcome {
    bool succeeded = false;
    EtcdValue read;
  };
  Etcd() = default;
  Etcd(const Etcd&) = delete;
  Etcd& operator=(const Etcd&) = delete;
  virtual ~Etcd() = default;

  virtual EtcdValue get(const std::string& key) = 0;
  /// Returns all keys as of one revision, and sets `revision` to it.
  virtual Listing list(EtcdRevision& revision) = 0;
  /// If it throws, the transaction may have happened.
  virtual Outcome commit(const Transaction& transaction) = 0;
  /// Calls `on_changes` with the changes past revision `after`, until it fails or is stopped. A deletion has version 0.
  virtual void watch(EtcdRevision after, const std::stop_token& stop,
                     const std::function<void(Listing)>& on_changes) = 0;

  virtual EtcdLease grant(std::chrono::seconds life) = 0;
  /// Renews a lease. Returns false if it has already ended.
  virtual bool keep_alive(EtcdLease lease) = 0;
  virtual void revoke(EtcdLease lease) = 0;
  /// Discards the history of all of etcd's keys before a revision, also of those under other prefixes.
  virtual void compact(EtcdRevision before) = 0;
  /// Whether etcd has reached its quota. It then refuses changes until an operator disarms its alarm.
  virtual bool is_full() = 0;
};

}  // namespace sectional::cluster
