#include "cluster/directory/heartbeats.hpp"

#include <algorithm>

namespace sectional::cluster {
namespace {

constexpr std::size_t kNeighbours = 4;
constexpr std::chrono::milliseconds kLongestUnanswered{2500};

}  // namespace

std::vector<NodeId> Heartbeats::beat(const Members& members, Clock::time_point now) {
  std::erase_if(unanswered_, [&](const auto& probe) {
    return !members.contains(probe.first) || members.at(probe.first) != probe.second.session;
  });
  std::vector<NodeId> others;
  for (const auto& [node, session] : members) {
    if (node != self_) others.push_back(node);
  }
  std::ranges::rotate(others, std::ranges::upper_bound(others, self_));
  if (unanswered_.empty()) others.resize(std::min(others.size(), kNeighbours));
  for (const auto node : others) unanswered_.try_emplace(node, Probe{members.at(node), now});
  return others;
}

bool Heartbeats::hears_half(const Members& members, Clock::time_point now) const {
  const auto silent = std::ranges::count_if(unanswered_, [&](const auto& probe) {
    const auto member = members.find(probe.first);
    return member != members.end() && member->second == probe.second.session &&
           now >= probe.second.sent_at + kLongestUnanswered;
  });
  return 2 * silent <= std::ssize(members) + (members.contains(self_) ? 0 : 1);
}

}  // namespace sectional::cluster
