#include "cluster/replica/log_comparison.hpp"

#include <algorithm>

namespace sectional::cluster {

LogComparison::ProbeResults LogComparison::probe_results(bool asks_all) const {
  ProbeResults probe_results{self_};
  auto best = log_.tail();
  for (const auto& [id, in_sync] : config_.replicas) {
    if (id == self_ || !(in_sync || asks_all)) continue;
    const auto tail = tails_.find(id);
    if (tail == tails_.end()) {
      if (!host_.is_retired(id.node)) probe_results.unheard.push_back(id);
      continue;
    }
    probe_results.has_answers = true;
    if (!tail->second.is_ahead_of(best)) continue;
    best = tail->second;
    probe_results.best = id;
  }
  return probe_results;
}

bool LogComparison::must_wait(const ProbeResults& probe_results) const {
  if (probe_results.unheard.empty()) return false;
  const auto is_live = [this](ReplicaId replica) { return host_.is_member(replica.node); };
  return (!probe_results.has_answers && config_.in_sync_count() > 1) ||
         (host_.now() < started_at_ + kLongestSilence && std::ranges::any_of(probe_results.unheard, is_live));
}

bool LogComparison::is_due(std::optional<Clock::time_point>& last) const {
  if (last && host_.now() < *last + kRepeatAfter) return false;
  last = host_.now();
  return true;
}

ShardConfig LogComparison::electing(ReplicaId winner) const {
  auto config = winner == self_ ? config_.next() : config_.with_out_of_sync(self_.node);
  std::ranges::find(config.replicas, winner, &ReplicaInfo::id)->in_sync = true;
  return config;
}

bool LogComparison::advance() {
  if (log_.is_storing()) return false;
  const bool is_election = !config_.replica_on(self_.node)->in_sync;
  const auto now = probe_results(is_election || config_.in_sync_count() == 1);
  for (const auto replica : now.unheard) {
    const auto session = host_.session_of(replica.node);
    if (session && is_due(probed_at_[replica])) host_.send({self_, replica, config_.epoch, Probe{}, *session});
  }
  if (!is_election && now.best == self_) return !must_wait(now);
  if ((!is_election || now.unheard.empty()) && is_due(proposed_at_)) host_.propose(electing(now.best));
  return false;
}

}  // namespace sectional::cluster
