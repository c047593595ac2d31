#pragma once

#include <map>
#include <vector>

#include "cluster/replica/replica_log.hpp"

namespace sectional::cluster {

/// The role of a replica during one epoch in which it leads the shard.
///
/// It starts by committing the entries that it has in doubt, since they may have been acknowledged. It then commits an
/// empty entry, which replaces whatever other replicas have in doubt. Only then does it serve. A shard's only replica
/// has nothing to replace, so it serves at once, and makes the empty entry when it gets a follower.
class Primary {
 public:
  /// The owner keeps `config` up to date, and calls `advance` after each change of the configuration or the log.
  Primary(ReplicaId self, const ShardConfig& config, ReplicaLog& log, ReplicaHost& host)
      : self_(self), config_(config), log_(log), host_(host) {}

  /// Whether the epoch has started, and no successor has been named.
  bool is_serving() const;
  /// Whether it serves, has a majority in sync, and has room for one more entry in flight.
  bool is_ready_to_write() const;
  bool is_alone() const { return config_.replicas.size() == 1; }
  /// Whether anything is unfinished, so that `advance` must be called periodically for retries and timeouts.
  bool needs_ticks() const;
  /// Starts to replicate an entry. `is_ready_to_write` must be true.
  void write(Payload payload);

  void on_ack(ReplicaId from, Ack ack);
  void advance();
  /// Call it when the epoch is over. The writes in flight end with an unknown outcome.
  void resign();

 private:
  struct Follower {
    /// The session of the follower's node. The other members describe only the process that holds it.
    Session session{};
    /// The position up to which the follower has confirmed this epoch's log. Nothing until its first ack.
    std::optional<Position> matched;
    /// The next `Append` starts after this position.
    Position next_after = 0;
    /// The last entry that has been sent, if the follower is being sent entries as they are made. Nothing while it is
    /// catching up from the stored log.
    std::optional<Position> sent;
    /// When the latest unanswered message was sent, and when the first of the unanswered messages was.
    std::optional<Clock::time_point> asked_at;
    std::optional<Clock::time_point> silent_since;
    /// The commit position when the latest message was sent.
    Position asked_for = 0;
    /// Whether the follower has nearly caught up. Commits then wait for it, since on a busy shard it would otherwise
    /// always stay one round behind.
    bool is_close = false;
    /// The configuration version under which the follower was proposed as in sync. The proposal may still succeed for
    /// as long as that version is current.
    std::uint64_t joining_at = 0;
    /// Whether the follower has committed entries that the primary's log lacks.
    bool has_diverged = false;

    bool has(Position position) const { return matched && *matched >= position; }
  };

  struct WriteInFlight {
    Position position;
    /// The outcome that the write would get if it ended now.
    WriteOutcome outcome = WriteOutcome::unknown;
  };

  template <class Use>
  void for_each_follower(Use use);
  bool is_awaited(const ReplicaInfo& replica, const Follower& follower) const;
  bool is_silent(const ReplicaInfo& replica, const Follower& follower) const;
  bool is_idle() const { return log_.applied() == log_.end() && !log_.is_storing(); }
  bool has_started() const { return start_ && log_.committed() >= *start_; }
  void follow_replicas();
  void store(Payload payload);
  void start_epoch();
  void try_to_commit();
  void send_entries(ReplicaId to, Follower& follower, Position after);
  void feed(const ReplicaInfo& replica, Follower& follower);
  std::optional<ShardConfig> wanted_config();
  void reconfigure();

  const ReplicaId self_;
  const ShardConfig& config_;
  ReplicaLog& log_;
  ReplicaHost& host_;
  std::map<ReplicaId, Follower> followers_;
  /// The primary serves once this position is applied. It is set when the earlier epochs' entries have committed.
  std::optional<Position> start_;
  /// Whether the log ends in an entry of this epoch that can be sent to a follower.
  bool has_own_entry_ = false;
  std::vector<WriteInFlight> writes_;
  Clock::time_point written_at_;
  std::uint64_t proposed_version_ = 0;
  Clock::time_point proposed_at_;
};

}  // namespace sectional::cluster
