#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "net/peers.hpp"

namespace sectional::cluster {

class Etcd;

/// How a node takes part in a cluster.
struct Options {
  /// etcd's endpoints, each as `scheme://host:port`. Without any, the node is standalone.
  std::vector<std::string> etcd;
  std::string name = "sectional@localhost";
  /// The URL at which clients reach the node, and that URL's host, at which other nodes do.
  std::string url;
  std::string host;
  /// The address on which the node listens for other nodes.
  std::string bind;
  /// Whether to restore etcd from this node's mirror, if etcd has lost the cluster.
  bool restores_etcd = false;
  /// Polled while the node waits to join. Returning true ends the wait with an error.
  std::function<bool()> is_interrupted;
  /// How many cluster versions the node claims to speak beyond those of this build. Tests of upgrades set it.
  std::uint32_t versions_ahead = 0;
  /// Opens the links to other nodes, as `open_peers` does. A standalone node needs their timers.
  std::function<std::unique_ptr<Peers>(const std::optional<Address>& own, std::string key)> open_peers;
  /// If set, it takes the place of the real etcd, as in the simulation.
  std::function<std::unique_ptr<Etcd>()> open_etcd;
};

}  // namespace sectional::cluster
