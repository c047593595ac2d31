#pragma once

#include <map>
#include <optional>

#include "cluster/replica/replica_log.hpp"

namespace sectional::cluster {

/// The check that a promoted replica makes before it leads if its log may lack acknowledged entries, in two cases:
///
/// - The replica is in sync, but its node has restarted and cannot prove that its data folder is the one that it left.
///   It asks the other in-sync replicas, needs an answer from at least one, and steps down if any is ahead. If it is
///   the only one in sync, it asks whichever others are up.
/// - No replica is in sync, because the last one was found to have an old folder. This is an election: it asks every
///   replica, since an acknowledged entry is on a majority, and declares the one that is furthest ahead to be in sync.
///
/// Replicas of retired nodes are not waited for.
class LogComparison {
 public:
  /// The owner keeps `config` up to date.
  LogComparison(ReplicaId self, const ShardConfig& config, const ReplicaLog& log, ReplicaHost& host)
      : self_(self), config_(config), log_(log), host_(host), started_at_(host.now()) {}

  void on_tail(ReplicaId from, LogTail tail) { tails_[from] = tail; }
  /// Sends the probes and the proposal that are due. Returns true once this replica may lead.
  bool advance();

 private:
  struct ProbeResults {
    /// The replica that is furthest ahead, among this one and those that have answered.
    ReplicaId best;
    /// The replicas that have yet to answer.
    std::vector<ReplicaId> unheard;
    bool has_answers = false;
  };

  ProbeResults probe_results(bool asks_all) const;
  bool must_wait(const ProbeResults& probe_results) const;
  /// Whether the probe or proposal sent at `last` should be repeated by now. If so, it sets `last` to now.
  bool is_due(std::optional<Clock::time_point>& last) const;
  ShardConfig electing(ReplicaId winner) const;

  const ReplicaId self_;
  const ShardConfig& config_;
  const ReplicaLog& log_;
  ReplicaHost& host_;
  const Clock::time_point started_at_;
  std::map<ReplicaId, LogTail> tails_;
  std::map<ReplicaId, std::optional<Clock::time_point>> probed_at_;
  std::optional<Clock::time_point> proposed_at_;
};

}  // namespace sectional::cluster
