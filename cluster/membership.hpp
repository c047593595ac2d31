#pragma once

#include <cstdint>
#include <map>

namespace sectional::cluster {

/// Identifies a node by its data folder. A node that comes back with an empty folder gets another id.
enum class NodeId : std::uint32_t {};

/// One membership of a node, from its enrolment until it leaves or is evicted. A session that has ended never comes
/// back, and its node has stopped serving before it ends.
enum class Session : std::int64_t {};

/// A node in one particular session.
struct Member {
  NodeId node{};
  Session session{};

  bool operator==(const Member&) const = default;
};

/// The nodes that have a session.
using Members = std::map<NodeId, Session>;

}  // namespace sectional::cluster
