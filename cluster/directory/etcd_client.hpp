#pragma once

#include <atomic>
#include <mutex>

#include "cluster/directory/etcd.hpp"
#include "net/http_client.hpp"

namespace sectional::cluster {

/// A client for the keys under one prefix of an etcd, through its JSON gateway. After a failure, the next call goes to
/// the next endpoint.
class EtcdClient final : public Etcd {
 public:
  struct Options {
    std::vector<std::string> endpoints;
    /// Its origin is ignored, since `endpoints` supplies it.
    HttpClient::Options connection;
    std::string prefix;
    /// One of etcd's own users, or empty for none.
    std::string user;
    std::string password;
  };

  explicit EtcdClient(Options options) : options_(std::move(options)) {}

  EtcdValue get(const std::string& key) override;
  Listing list(EtcdRevision& revision) override;
  Outcome commit(const Transaction& transaction) override;
  void watch(EtcdRevision after, const std::stop_token& stop, const std::function<void(Listing)>& on_changes) override;
  EtcdLease grant(std::chrono::seconds life) override;
  bool keep_alive(EtcdLease lease) override;
  void revoke(EtcdLease lease) override;
  void compact(EtcdRevision before) override;
  bool is_full() override;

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
