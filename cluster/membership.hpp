#pragma once

#include <cstdint>
#include <map>

namespace sectional::cluster {

/// Stands for a data folder. A node that comes back with an empty one gets another id.
enum class NodeId : std::uint32_t {};

/// One etcd lease of a node. Once it has expired it never comes back, and its holder has stopped serving before.
enum class Session : std::int64_t {};

struct Member {
  NodeId node{};
  Session session{};

  bool operator==(const Member&) const = default;
};

/// The nodes that hold a lease.
using Members = std::map<NodeId, Session>;

}  // namespace sectional::cluster
