#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/routing.hpp"
#include "server/peers/forwarded.hpp"

// What a cluster shows of itself.

namespace sectional::cluster {

struct NodeStatus {
  std::string name;
  std::string zone;
  /// Empty while it is down.
  std::string url;
  bool is_live = false;
  bool is_draining = false;
  /// Whether its disk is too full to take documents.
  bool is_full = false;
  /// The newest cluster version that its build speaks.
  std::uint32_t newest_version = 0;
  std::size_t replicas = 0;
  std::size_t primaries = 0;
};

struct ReplicaStatus {
  std::string node;
  /// As in `NodeStatus`.
  std::string url;
  bool is_in_sync = false;
  /// Only if it was asked for, and the node answered.
  std::optional<ReplicaState> state;
};

struct ShardStatus {
  HashRange range;
  /// The primary first.
  std::vector<ReplicaStatus> replicas;
  /// Whether its copies and its primary are where they are meant to be, live and in sync.
  bool is_settled = true;
  /// Whether it has a live primary and a majority.
  bool takes_writes = true;
};

struct TransferStatus {
  std::string database;
  HashRange range;
  /// In seconds since 1970.
  std::int64_t started = 0;
  std::uint64_t documents = 0;
  std::uint64_t documents_copied = 0;
  std::uint64_t bytes_copied = 0;
};

}  // namespace sectional::cluster
