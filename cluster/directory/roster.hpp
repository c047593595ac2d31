#pragma once

#include "cluster/directory/records.hpp"

namespace sectional::cluster {

/// The cluster's nodes at one moment.
struct Roster {
  std::map<NodeId, NodeRecord> nodes;
  std::map<NodeId, MemberRecord> members;
  /// The same members, as `steer` takes them.
  Members sessions;
  /// The member with the oldest lease. It does what one node must do for all.
  std::optional<Member> leader;

  bool has(Member member) const { return sessions.contains(member.node) && sessions.at(member.node) == member.session; }

  /// Null if there is none.
  const NodeRecord* named(std::string_view name) const {
    for (const auto& [id, node] : nodes) {
      if (node.name == name) return &node;
    }
    return nullptr;
  }

  std::string name_of(NodeId node) const { return nodes.contains(node) ? nodes.at(node).name : key::of("node ", node); }
};

}  // namespace sectional::cluster
