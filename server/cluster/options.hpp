#pragma once

#include <functional>
#include <string>
#include <vector>

namespace sectional::cluster {

/// How a node takes part in a cluster.
struct Options {
  /// Each `scheme://host:port`.
  std::vector<std::string> etcd;
  std::string name;
  /// Where clients reach it, and the host of that, where other nodes do.
  std::string url;
  std::string host;
  /// The address that it listens on.
  std::string bind;
  /// Whether to fill an etcd that has lost the cluster from this node's mirror.
  bool restores_etcd = false;
  /// Asked while it waits to join.
  std::function<bool()> is_interrupted;
};

}  // namespace sectional::cluster
