#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "cluster/membership.hpp"
#include "net/http_client.hpp"

namespace sectional::cluster {

/// Counts etcd's changes.
using EtcdRevision = std::int64_t;

struct EtcdValue {
  std::string value;
  /// Of its last change, or 0 if it does not exist.
  EtcdRevision revision = 0;
  /// How often it has been written.
  std::int64_t version = 0;
};

/// By key.
using Listing = std::map<std::string, EtcdValue>;

struct Put {
  std::string key;
  /// Nothing deletes the key.
  std::optional<std::string> value;
  /// The revision that the key must have for any put of the transaction to happen.
  std::optional<EtcdRevision> expected;
  /// The key ends with this lease.
  Session lease{};
};

/// The keys under one prefix of an etcd, through its JSON gateway. Any thread may call it, and every method blocks.
/// A failure throws `service_unavailable`, and the next call goes to the next endpoint.
class Etcd {
 public:
  struct Transaction {
    std::vector<Put> puts;
    /// Further revisions that keys must have.
    std::map<std::string, EtcdRevision> conditions;
    /// Read after the puts, or in their place.
    std::string key_to_read;
    std::string prefix_to_count;
  };

  struct Outcome {
    bool succeeded = false;
    EtcdValue read;
    std::size_t count = 0;
  };

  /// `connection` has no origin.
  Etcd(std::vector<std::string> endpoints, HttpClient::Options connection, std::string prefix);

  /// All keys at one revision, which it gives.
  Listing list(EtcdRevision& revision);
  /// If it throws, the transaction may have happened.
  Outcome commit(const Transaction& transaction);
  /// Passes on the changes after a revision, a deletion as a `EtcdValue` of version 0, until that fails or is stopped.
  void watch(EtcdRevision after, const std::stop_token& stop, const std::function<void(Listing)>& on_changes);

  Session grant(std::chrono::seconds life);
  /// False if the lease has ended.
  bool keep_alive(Session lease);
  void revoke(Session lease);

 private:
  /// The compact JSON of the answer.
  std::string post(const std::string& path, const std::string& body, bool may_repeat);
  HttpClient::Options options_for(std::size_t endpoint, std::chrono::milliseconds silence) const;

  const std::vector<std::string> endpoints_;
  const HttpClient::Options connection_;
  const std::string prefix_;
  std::atomic<std::size_t> current_ = 0;
  std::mutex mutex_;
  /// By endpoint.
  std::multimap<std::size_t, std::unique_ptr<HttpClient>> idle_;
};

}  // namespace sectional::cluster
