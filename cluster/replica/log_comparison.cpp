#include "cluster/replica/log_comparison.hpp"

#include <algorithm>

namespace sectional::cluster {

LogComparison::Standing LogComparison::standing(bool asks_all) const {
  Standing standing{self_};
  auto best = log_.tail();
  for (const auto& [id, in_sync] : config_.replicas) {
    if (id == self_ || !(in_sync || asks_all)) continue;
    const auto tail = tails_.find(id);
    if (tail == tails_.end()) {
      if (!host_.is_retired(id.node)) standing.unheard.push_back(id);
      continue;
    }
    standing.has_answers = true;
    if (!tail->second.is_ahead_of(best)) continue;
    best = tail->second;
    standing.best = id;
  }
  return standing;
}

bool LogComparison::must_wait(const Standing& standing) const {
  if (standing.unheard.empty()) return false;
  const auto is_live = [this](ReplicaId replica) { return host_.is_member(replica.node); };
  return !standing.has_answers ||
         (host_.now() < started_at_ + kLongestSilence && std::ranges::any_of(standing.unheard, is_live));
}

bool LogComparison::is_due(std::optional<Clock::time_point>& last) const {
  if (last && host_.now() < *last + kRepeatAfter) return false;
  last = host_.now();
  return true;
}

ShardConfig LogComparison::electing(ReplicaId winner) const {
  auto config = winner == self_ ? config_.next() : config_.distrusting(self_.node);
  std::ranges::find(config.replicas, winner, &ReplicaInfo::id)->in_sync = true;
  return config;
}

bool LogComparison::advance() {
  if (log_.is_storing()) return false;
  const bool is_election = !config_.replica_on(self_.node)->in_sync;
  const auto now = standing(is_election);
  for (const auto replica : now.unheard) {
    const auto session = host_.session_of(replica.node);
    if (session && is_due(probed_at_[replica])) host_.send({self_, replica, config_.epoch, Probe{}, *session});
  }
  if (!is_election && now.best == self_) return !must_wait(now);
  if ((!is_election || now.unheard.empty()) && is_due(proposed_at_)) host_.propose(electing(now.best));
  return false;
}

}  // namespace sectional::cluster
