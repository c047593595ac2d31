#pragma once

#include <memory>

#include "cluster/directory/etcd.hpp"
#include "tests/simulation/event_loop.hpp"
#include "tests/simulation/network.hpp"

namespace sectional::simulation {

/// etcd as its clients see it: one linearizable store with leases and watches, behind the network. A request that has
/// timed out is still carried out when it arrives.
class EtcdModel {
 public:
  struct Change {
    Time time;
    cluster::EtcdRevision revision;
    cluster::Listing keys;
  };

  explicit EtcdModel(Network& network);

  std::unique_ptr<cluster::Etcd> client_on(const std::string& host);

  /// It refuses all requests for a while. Then every lease starts its life anew, as after an election.
  void stop_for(Time stretch);

  const std::vector<Change>& history() const { return history_; }
  /// The keys and values that have been written, and the requests that have come.
  std::uint64_t bytes_written = 0;
  std::uint64_t requests = 0;

 private:
  class Client;
  struct Lease {
    Time life;
    Time end;
  };

  bool is_down() const { return now() < down_until_; }
  cluster::EtcdValue get(const std::string& key) const;
  cluster::Etcd::Outcome commit(const cluster::Etcd::Transaction& transaction);
  void apply(const std::vector<cluster::Put>& puts);
  void expire_when_due(cluster::EtcdLease lease);
  void revoke(cluster::EtcdLease lease);

  Network& network_;
  EventLoop loop_;
  cluster::Listing keys_;
  cluster::EtcdRevision revision_ = 1;
  cluster::EtcdRevision compacted_ = 0;
  std::vector<Change> history_;
  std::map<cluster::EtcdLease, Lease> leases_;
  std::map<std::string, cluster::EtcdLease> leased_keys_;
  std::int64_t last_lease_ = 0;
  Time down_until_{};
};

}  // namespace sectional::simulation
