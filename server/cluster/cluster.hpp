#pragma once

#include <memory>

#include "server/cluster/options.hpp"
#include "server/peers/forwarded.hpp"
#include "server/peers/status.hpp"

namespace sectional {
class Catalog;
class CatalogStore;
class Config;
class Indexer;
class Reclaimer;
class Sandbox;
class TimeSource;
class UsageMeter;
}  // namespace sectional

namespace sectional::cluster {

class SharedSettings;
struct Context;

/// What a node lends to its part of the cluster.
struct Services {
  Config& config;
  const TimeSource& time;
  CatalogStore& store;
  Reclaimer& reclaimer;
  Sandbox& sandbox;
  Indexer& indexer;
  unsigned cores;
};

/// This node as a member of a cluster. A standalone node is a cluster of one, with its directory in its own store. Any
/// thread may call it.
class Cluster {
 public:
  /// With etcd, it joins or founds the cluster, unless the data folder is a member's already. A folder that has yet to
  /// join waits for etcd. Throws `std::runtime_error` with a message for the operator.
  Cluster(const Options& options, const Services& services);
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  /// Connect `settings` first. It starts the threads, and waits a while for the lease. Throws `std::runtime_error` if
  /// there is none and waiting longer would not help.
  void start();
  /// Sets what answers the requests that other nodes forward. While it is null, they are refused.
  void serve_forwarded(ServeForwarded serve);
  /// Has other nodes lead its shards and run its jobs, and waits for the reads that they have begun here. It goes on
  /// serving meanwhile and afterwards. It blocks for 20 seconds at most.
  void hand_over();
  bool is_leaving() const;
  /// Gives up the lease, so that other nodes take over its shards, and fails the requests that wait on it. It blocks.
  void stop();

  const std::string& uuid() const;
  bool is_standalone() const;
  const Context& context() const;
  Catalog& catalog();
  UsageMeter& usage_meter();
  SharedSettings& settings();
  bool has_lease() const;
  EtcdState etcd_state() const;
  /// Throws `service_unavailable`, with the reason, unless this node has a valid lease.
  void require_lease() const;
  /// Whether this is the one node that promotes and moves replicas, and reshards.
  bool is_leader() const;
  std::vector<TransferStatus> transfers() const;
  std::size_t queued_write_bytes() const;
  std::uint64_t bytes_sent_to_peers() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sectional::cluster
