#pragma once

#include "cluster/directory/etcd.hpp"
#include "server/cluster/options.hpp"
#include "storage/catalog/catalog_store.hpp"

namespace sectional {
class Config;
}

namespace sectional::cluster {

struct Identity {
  /// The cluster's uuid.
  std::string uuid;
  /// The pre-shared key of the links between nodes, derived from `cluster/secret`.
  std::string key;
  /// The key of the settings in etcd, likewise.
  std::string sealing_key;
};

struct JoinContext {
  const Options& options;
  Config& config;
  Etcd& etcd;
  CatalogStore& store;
};

/// Makes the data folder a member's, unless it is one. The first node founds the cluster, with the databases that it
/// has. Only a folder that has yet to join waits for etcd. Throws `std::runtime_error` with a message for the operator.
Identity join_cluster(const JoinContext& joining);

}  // namespace sectional::cluster
