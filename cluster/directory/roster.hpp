#pragma once

#include <algorithm>

#include "cluster/directory/records.hpp"

namespace sectional::cluster {

/// The cluster's nodes as of one etcd revision. `nodes` has all that have joined, and `members` those with a lease.
struct Roster {
  std::map<NodeId, NodeRecord> nodes;
  std::map<NodeId, MemberRecord> members;
  /// The session of each member, in the form that `steer` takes.
  Members sessions;
  /// The member with the oldest lease. It does the work that one node does for the whole cluster.
  std::optional<Member> leader;
  /// The version that nodes use with each other. It never falls, and is 0 until a leader has first set it.
  ClusterVersion version{};

  bool has(Member member) const { return sessions.contains(member.node) && sessions.at(member.node) == member.session; }

  /// The node of that name, or null if there is none.
  const NodeRecord* named(std::string_view name) const {
    for (const auto& [id, node] : nodes) {
      if (node.name == name) return &node;
    }
    return nullptr;
  }

  /// The newest version that every node speaks, down or not. A node that is down and drained holds nothing back.
  ClusterVersion common_version() const {
    auto common = kNewestClusterVersion;
    for (const auto& [id, node] : nodes) {
      if (members.contains(id) || !node.is_draining) common = std::min(common, node.newest_version);
    }
    return common;
  }
  std::string name_of(NodeId node) const { return nodes.contains(node) ? nodes.at(node).name : key::of("node ", node); }
};

}  // namespace sectional::cluster
