#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/routing.hpp"
#include "server/limits/traffic_sketch.hpp"

// The status that a cluster reports of its nodes, shards and transfers.

namespace sectional::cluster {

/// How this node finds etcd. Unless it is `ok`, no shard can fail over, and the catalog cannot change.
enum class EtcdState { ok, away, full };
inline constexpr std::array<std::string_view, 3> kEtcdStateNames{"ok", "away", "full"};

struct NodeStatus {
  std::string name;
  std::string zone;
  /// The URL for clients. Empty while the node is down.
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

/// What one replica of a shard holds.
struct ReplicaState {
  /// The position of the last entry that it has applied.
  std::uint64_t position = 0;
  /// A hash of every leaf, attachment, local document and index row, if one was asked for.
  std::string digest;
  /// When that entry was made, in milliseconds since 1970, or 0 if that is not known.
  std::int64_t commit_time = 0;
};

struct ReplicaStatus {
  std::string node;
  /// The node's URL for clients. Empty while the node is down.
  std::string url;
  bool is_live = false;
  bool is_in_sync = false;
  /// Set only if the replica's state was asked for, and its node answered.
  std::optional<ReplicaState> state;
};

struct ShardStatus {
  HashRange range;
  /// The primary comes first.
  std::vector<ReplicaStatus> replicas;
  /// Whether its replicas and its primary are where they are meant to be, live and in sync.
  bool is_settled = true;
  /// Whether it has a live primary and a majority.
  bool takes_writes = true;
};

struct TransferStatus {
  std::string database;
  HashRange range;
  /// When the transfer started, in seconds since 1970.
  std::int64_t started = 0;
  std::uint64_t documents = 0;
  std::uint64_t documents_copied = 0;
  std::uint64_t bytes_copied = 0;
};

struct GatheredTraffic {
  RecentTraffic traffic;
  /// How many live nodes did not report their traffic in time.
  std::uint64_t nodes_not_counted = 0;
};

}  // namespace sectional::cluster
