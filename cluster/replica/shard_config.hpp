#pragma once

#include <optional>
#include <vector>

#include "cluster/membership.hpp"

namespace sectional::cluster {

/// A primary's term of office. It rises each time that a shard gets a primary.
using Epoch = std::uint64_t;

/// Identifies a replica. A node that loses a shard and gets it again starts empty, so its replica has a new id.
struct ReplicaId {
  NodeId node{};
  /// The version of the first configuration that listed this replica.
  std::uint64_t since = 0;

  auto operator<=>(const ReplicaId&) const = default;
};

struct ReplicaInfo {
  ReplicaId id;
  /// Whether the replica has every committed entry. Only the primary sets this to true. While any replica is in sync,
  /// only an in-sync replica is promoted.
  bool in_sync = false;

  bool operator==(const ReplicaInfo&) const = default;
};

/// A shard's replicas and primary, as etcd holds them. It changes only by a compare-and-swap on `version`.
struct ShardConfig {
  std::uint64_t version = 1;
  Epoch epoch = 1;
  /// The number of replicas of which a write needs a majority: the database's `n`, or less while the shard has too few
  /// replicas. During a move, `replicas` has one more.
  std::size_t replication_factor = 1;
  std::vector<ReplicaInfo> replicas;
  Member primary;
  /// When set, asks the primary to stop serving and to hand the shard over to this member.
  std::optional<Member> successor;

  /// The first configuration of an empty shard.
  static ShardConfig of_new_shard(const std::vector<NodeId>& nodes, Member primary, std::size_t replication_factor);

  /// The node's replica, or null if it has none.
  const ReplicaInfo* replica_on(NodeId node) const;
  std::size_t in_sync_count() const;
  std::size_t majority() const { return replication_factor / 2 + 1; }
  /// This configuration under the next version, for the caller to change.
  ShardConfig next() const;
  /// The next version and epoch, with `member` as the primary. That may be the same node under a new session.
  ShardConfig led_by(Member member) const;
  /// The next version, in which the node's replica is not in sync and does not lead.
  ShardConfig with_out_of_sync(NodeId node) const;

  bool operator==(const ShardConfig&) const = default;
};

}  // namespace sectional::cluster
