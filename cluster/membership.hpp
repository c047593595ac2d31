#pragma once

#include <cstdint>
#include <map>

namespace sectional::cluster {

/// Identifies a node by its data folder. A node that comes back with an empty folder gets another id.
enum class NodeId : std::uint32_t {};

/// One etcd lease of a node. An expired lease never comes back, and its holder stops serving before it expires.
enum class Session : std::int64_t {};

/// A node under one particular lease.
struct Member {
  NodeId node{};
  Session session{};

  bool operator==(const Member&) const = default;
};

/// The nodes that hold a lease.
using Members = std::map<NodeId, Session>;

}  // namespace sectional::cluster
