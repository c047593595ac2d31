#pragma once

#include <optional>
#include <vector>

#include "cluster/membership.hpp"

namespace sectional::cluster {

/// Counts a shard's primaries.
using Epoch = std::uint64_t;

/// One stay of a shard on a node. A node that gets a shard again starts empty, so that is another copy.
struct ReplicaId {
  NodeId node{};
  /// The version of the configuration that first had it.
  std::uint64_t since = 0;

  auto operator<=>(const ReplicaId&) const = default;
};

struct ReplicaInfo {
  ReplicaId id;
  /// Whether it has every entry that was committed. Only the primary sets this. While any copy is in sync, only
  /// such a copy is promoted.
  bool in_sync = false;

  bool operator==(const ReplicaInfo&) const = default;
};

/// What etcd holds of a shard. It changes only by a compare-and-swap on `version`.
struct ShardConfig {
  std::uint64_t version = 1;
  Epoch epoch = 1;
  /// The database's `n`. While a copy moves, there is one more.
  std::size_t replication_factor = 1;
  std::vector<ReplicaInfo> replicas;
  Member primary;
  /// Asks the primary to stop serving, and to make way for this one.
  std::optional<Member> successor;

  /// The first configuration of an empty shard.
  static ShardConfig of_new_shard(const std::vector<NodeId>& nodes, Member primary, std::size_t replication_factor);

  /// Null if the node has no copy.
  const ReplicaInfo* replica_on(NodeId node) const;
  std::size_t in_sync_count() const;
  std::size_t majority() const { return replication_factor / 2 + 1; }
  /// The same under the next version, to be changed.
  ShardConfig next() const;
  /// The next version and epoch, under another primary or another session of it.
  ShardConfig led_by(Member member) const;
  /// The next version, in which the node's copy is not in sync and does not lead.
  ShardConfig distrusting(NodeId node) const;

  bool operator==(const ShardConfig&) const = default;
};

}  // namespace sectional::cluster
