#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "cluster/membership.hpp"
#include "net/http_client.hpp"

namespace sectional::cluster {

/// etcd's revision counter, which rises with every change of any key.
using EtcdRevision = std::int64_t;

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
  Session lease{};
};

/// A client for the keys under one prefix of an etcd, through its JSON gateway. Any thread may call it, and every
/// method blocks. A failure throws `service_unavailable`, and the next call goes to the next endpoint.
class Etcd {
 public:
  struct Transaction {
    std::vector<Put> puts;
    /// The revisions that other keys must have for the puts to happen.
    std::map<std::string, EtcdRevision> conditions;
    /// The key is read, and the keys under the prefix are counted, after the puts, or instead of them if they fail.
    std::string key_to_read;
    std::string prefix_to_count;
  };

  struct Outcome {
    bool succeeded = false;
    EtcdValue read;
    std::size_t count = 0;
  };

  /// The origin in `connection` is ignored, since `endpoints` supplies it.
  Etcd(std::vector<std::string> endpoints, HttpClient::Options connection, std::string prefix);

  /// Returns all keys as of one revision, and sets `revision` to it.
  Listing list(EtcdRevision& revision);
  /// If it throws, the transaction may have happened.
  Outcome commit(const Transaction& transaction);
  /// Calls `on_changes` with the changes past revision `after`, until it fails or is stopped. A deletion has version 0.
  void watch(EtcdRevision after, const std::stop_token& stop, const std::function<void(Listing)>& on_changes);

  Session grant(std::chrono::seconds life);
  /// Renews a lease. Returns false if it has already ended.
  bool keep_alive(Session lease);
  void revoke(Session lease);

 private:
  /// Returns the response's body as compact JSON. With `may_repeat`, it tries every endpoint before it throws.
  std::string post(const std::string& path, const std::string& body, bool may_repeat);
  HttpClient::Options options_for(std::size_t endpoint, std::chrono::milliseconds silence) const;

  const std::vector<std::string> endpoints_;
  const HttpClient::Options connection_;
  const std::string prefix_;
  std::atomic<std::size_t> current_ = 0;
  std::mutex mutex_;
  /// Idle connections, by the index of their endpoint.
  std::multimap<std::size_t, std::unique_ptr<HttpClient>> idle_;
};

}  // namespace sectional::cluster
