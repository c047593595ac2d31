#pragma once

#include <algorithm>

#include "base/crypto/crypto.hpp"
#include "cluster/directory/records.hpp"

namespace sectional::cluster {

/// The cluster's nodes as of one etcd revision. `nodes` has all that have joined, and `members` those that take part.
struct Roster {
  std::map<NodeId, NodeRecord> nodes;
  std::map<NodeId, MemberRecord> members;
  /// The session of each member, in the form that `steer` takes.
  Members sessions;
  /// The most senior member that is not leaving, if there is one. It does the work that one node does for all.
  std::optional<Member> leader;
  /// The version that nodes use with each other. It never falls, and is 0 until a leader has first set it.
  ClusterVersion version{};
  /// Whether the members have different versions of ICU, so that they cannot compare the keys of their indexes.
  bool has_mixed_collators = false;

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
    auto common = ClusterVersion{UINT32_MAX};
    for (const auto& [id, node] : nodes) {
      if (members.contains(id) || !node.is_draining) common = std::min(common, node.newest_version);
    }
    return common;
  }
  /// Whether a member may serve while etcd is away, provided that all other members vouch for it. Only a majority of
  /// the nodes may. Otherwise the rest could not take over from a last member that never comes back.
  bool may_serve_without_etcd(NodeId node) const {
    const auto present = std::ranges::count_if(members, [](const auto& one) { return one.second.is_established; });
    const auto known = std::ranges::count_if(nodes, [](const auto& one) { return one.second.was_established; });
    return members.at(node).is_established && 2 * present > known;
  }

  /// The member that runs the job of that id, or nothing if all are leaving. A member that joins or leaves moves only
  /// its own share of the jobs.
  std::optional<NodeId> runner_of(std::string_view job) const {
    std::optional<std::pair<std::string, NodeId>> best;
    for (const auto& [id, member] : members) {
      if (!member.is_leaving) best = std::max(best, std::optional(std::pair(sha256({nodes.at(id).folder, job}), id)));
    }
    return best ? std::optional(best->second) : std::nullopt;
  }

  std::string name_of(NodeId node) const { return nodes.contains(node) ? nodes.at(node).name : key::of("node ", node); }
};

}  // namespace sectional::cluster
