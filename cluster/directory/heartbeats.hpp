#pragma once

#include <map>
#include <vector>

#include "base/budget.hpp"
#include "cluster/membership.hpp"

namespace sectional::cluster {

/// Finds out whether a node reaches the other members. While all is well it probes only its next few, so a cluster's
/// idle traffic grows with its size and not with the square. Once one of those is silent, it probes all. It does no
/// I/O, and one thread uses it at a time.
class Heartbeats {
 public:
  static constexpr std::chrono::seconds kInterval{1};

  explicit Heartbeats(NodeId self) : self_(self) {}

  /// Call it every `kInterval` with the members that have a lease. Returns the nodes to probe now.
  std::vector<NodeId> beat(const Members& members, Clock::time_point now);
  void on_answer(NodeId node) { unanswered_.erase(node); }
  /// Whether at least half of the members answer, counting this node.
  bool hears_half(const Members& members, Clock::time_point now) const;

 private:
  struct Probe {
    Session session{};
    Clock::time_point sent_at;
  };

  const NodeId self_;
  /// The first probe of each node since its last answer.
  std::map<NodeId, Probe> unanswered_;
};

}  // namespace sectional::cluster
