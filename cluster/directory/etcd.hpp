#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "base/error.hpp"
#include "net/http_client.hpp"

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

/// A client for the keys under one prefix of an etcd, through its JSON gateway. Any thread may call it, and every
/// method blocks. A failure throws `service_unavailable`, and the next call goes to the next endpoint.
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
  struct Options {
    std::vector<std::string> endpoints;
    /// Its origin is ignored, since `endpoints` supplies it.
    HttpClient::Options connection;
    std::string prefix;
    /// One of etcd's own users, or empty for none.
    std::string user;
    std::string password;
  };

  explicit Etcd(Options options) : options_(std::move(options)) {}

  EtcdValue get(const std::string& key);
  /// Returns all keys as of one revision, and sets `revision` to it.
  Listing list(EtcdRevision& revision);
  /// If it throws, the transaction may have happened.
  Outcome commit(const Transaction& transaction);
  /// Calls `on_changes` with the changes past revision `after`, until it fails or is stopped. A deletion has version 0.
  void watch(EtcdRevision after, const std::stop_token& stop, const std::function<void(Listing)>& on_changes);

  EtcdLease grant(std::chrono::seconds life);
  /// Renews a lease. Returns false if it has already ended.
  bool keep_alive(EtcdLease lease);
  void revoke(EtcdLease lease);
  /// Discards the history of all of etcd's keys before a revision, also of those under other prefixes.
  void compact(EtcdRevision before);
  /// Whether etcd has reached its quota. It then refuses changes until an operator disarms its alarm.
  bool is_full();

 private:
  /// Returns the response's body as compact JSON. With `may_repeat`, it tries every endpoint before it throws.
  std::string post(const std::string& path, const std::string& body, bool may_repeat);
  /// Sends a request as the user, and logs in first where necessary. Throws unless the reply is a success.
  void send(HttpClient& client, HttpRequest request);
  std::string log_in(HttpClient& client) const;
  Error refusal_in(const HttpReply& reply) const;
  HttpClient::Options options_for(std::size_t endpoint, std::chrono::milliseconds silence) const;

  const Options options_;
  std::atomic<std::size_t> current_ = 0;
  std::mutex mutex_;
  /// The token of the last login. It is empty if etcd has its logins turned off.
  std::optional<std::string> token_;
  /// Idle connections, by the index of their endpoint.
  std::multimap<std::size_t, std::unique_ptr<HttpClient>> idle_;
};

}  // namespace sectional::cluster
