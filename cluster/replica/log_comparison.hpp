#pragma once

#include <map>
#include <optional>

#include "cluster/replica/replica_log.hpp"

namespace sectional::cluster {

/// What a promoted copy does before it leads, when its log may lack acknowledged entries. There are two such cases.
///
/// - It is in sync, but its node has restarted and cannot prove that its folder is the one that it left. It asks the
///   other copies that are in sync, needs an answer from at least one, and makes way if any is ahead.
/// - No copy is in sync, because the last one was found to have an old folder. It asks every copy, since an
///   acknowledged entry is on a majority, and declares the one that is furthest ahead to be in sync.
///
/// Copies of retired nodes are not waited for.
class LogComparison {
 public:
  /// `config` is kept up to date by the owner.
  LogComparison(ReplicaId self, const ShardConfig& config, const ReplicaLog& log, ReplicaHost& host)
      : self_(self), config_(config), log_(log), host_(host), started_at_(host.now()) {}

  void on_tail(ReplicaId from, LogTail tail) { tails_[from] = tail; }
  /// Asks and proposes what is due. True once this copy may lead.
  bool advance();

 private:
  struct Standing {
    /// The copy that is furthest ahead, of those that have answered and this one.
    ReplicaId best;
    /// The copies that have yet to answer.
    std::vector<ReplicaId> unheard;
    bool has_answers = false;
  };

  Standing standing(bool asks_all) const;
  bool must_wait(const Standing& standing) const;
  /// Whether the last probe or proposal is old enough to be repeated.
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
