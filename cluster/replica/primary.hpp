#pragma once

#include <map>

#include "cluster/replica/replica_log.hpp"

namespace sectional::cluster {

/// What a copy does during the one epoch that it leads. It has one entry under way at a time.
///
/// It starts by committing the entry that it has in doubt, since that may have been acknowledged, and then an empty
/// one, which replaces whatever other copies have in doubt. Only then does it serve.
class Primary {
 public:
  /// `config` is kept up to date by the owner, who calls `advance` after each change of it or of the log.
  Primary(ReplicaId self, const ShardConfig& config, ReplicaLog& log, ReplicaHost& host)
      : self_(self), config_(config), log_(log), host_(host) {}

  /// These four are as in `Replica`.
  bool is_serving() const;
  bool is_ready_to_write() const;
  bool needs_ticks() const;
  void write(Payload payload);

  void on_ack(ReplicaId from, Ack ack);
  void advance();
  /// Its epoch is over.
  void resign();

 private:
  struct Follower {
    /// Of the process that all the rest is about.
    Session session{};
    /// It has this epoch's log up to here, if it has said so.
    std::optional<Position> matched;
    /// Where to go on from.
    Position next_after = 0;
    /// Of the message that it has yet to answer, and of the first of a run of them.
    std::optional<Clock::time_point> asked_at;
    std::optional<Clock::time_point> silent_since;
    /// What was committed when it was last asked.
    Position asked_for = 0;
    /// It has all but caught up, so commits wait for it: on a busy shard it would otherwise stay one round behind.
    bool is_close = false;
    /// The version in whose place it was proposed as in sync. Until that is replaced, the proposal may succeed.
    std::uint64_t joining_at = 0;
    /// It has committed entries that this log lacks.
    bool has_diverged = false;

    bool has(Position position) const { return matched && *matched >= position; }
  };

  template <class Use>
  void for_each_follower(Use use);
  bool is_awaited(const ReplicaInfo& replica, const Follower& follower) const;
  bool is_silent(const ReplicaInfo& replica, const Follower& follower) const;
  bool is_idle() const { return log_.applied() == log_.end() && !log_.is_storing(); }
  bool has_started() const { return start_ && log_.committed() >= *start_; }
  void follow_replicas();
  void store(Payload payload);
  void try_to_commit();
  void feed(const ReplicaInfo& replica, Follower& follower);
  std::optional<ShardConfig> wanted_config();
  void reconfigure();

  const ReplicaId self_;
  const ShardConfig& config_;
  ReplicaLog& log_;
  ReplicaHost& host_;
  std::map<ReplicaId, Follower> followers_;
  /// Of the empty entry, once there is one.
  std::optional<Position> start_;
  /// Of the entry before the last, if this primary made the last.
  EntryId before_last_;
  /// What the write under way would be answered with now.
  std::optional<WriteOutcome> outcome_;
  Clock::time_point written_at_;
  std::uint64_t proposed_version_ = 0;
  Clock::time_point proposed_at_;
};

}  // namespace sectional::cluster
