#pragma once

#include "cluster/replica/log_comparison.hpp"
#include "cluster/replica/primary.hpp"

namespace sectional::cluster {

/// One replica of a shard, as a state machine of the primary/backup protocol. It does no I/O: its host delivers events
/// to it, and carries out what it asks for. One thread uses it at a time.
class Replica {
 public:
  /// `config` must list this replica, and must have been read from etcd after the node started, because a replica
  /// stores no epoch of its own. Unless `is_verified`, its log may be older than what it has confirmed to primaries.
  Replica(ReplicaHost& host, Member self, ShardConfig config, EntryId applied, std::vector<Entry> unapplied,
          bool is_verified);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;

  ReplicaId id() const { return id_; }
  const ShardConfig& config() const { return config_; }
  /// Whether its log is known to hold all that it has ever confirmed: it has caught up with a primary, or has compared
  /// its log with those of other replicas.
  bool is_verified() const { return is_verified_; }
  /// Whether this is the primary and has applied every acknowledged write, provided that the node's lease holds.
  bool is_serving() const { return primary_ && primary_->is_serving(); }
  /// Whether it serves, has a majority in sync, and has room for one more entry in flight.
  bool is_ready_to_write() const { return primary_ && primary_->is_ready_to_write(); }
  /// While this is true, the host must call `tick` about every 100 ms. An idle shard needs no ticks, and sends nothing.
  bool needs_ticks() const { return primary_ ? primary_->needs_ticks() : comparison_ || log_.committed() < log_.end(); }

  /// Starts to replicate an entry. `is_ready_to_write` must be true. The outcome goes to `ReplicaHost::finish_write`.
  void write(Payload payload) { primary_.value().write(std::move(payload)); }

  /// Whether it leads a shard that has no other replica. If it is also ready to write, the host may skip `write`: it
  /// stores and applies the entry `next_id` in one step, and calls `on_written_alone` before any other event.
  bool is_alone() const { return primary_ && primary_->is_alone(); }
  EntryId next_id() const { return {log_.end() + 1, config_.epoch}; }
  void on_written_alone() { log_.on_written(next_id()); }
  /// Runs retries and timeouts. The host also calls it when the cluster's members have changed.
  void tick();
  /// `config` must still list this replica. A version that is not newer than the current one is ignored.
  void on_config(ShardConfig config);
  /// Call it when the node has lost its lease and taken a new one.
  void on_session(Session session);
  void on_message(Message message);
  void on_stored();
  void on_applied(Position through);

 private:
  void take_role();
  void resign();
  void ask_for_commit();
  void take_answer(const Message& message);
  bool contradicts(EntryId id) const;
  void take(const Message& message, Append& append);
  void take(const Message& message, Snapshot& snapshot);
  void answer(const Message& message, Ack ack);

  ReplicaHost& host_;
  Member self_;
  ShardConfig config_;
  const ReplicaId id_;
  ReplicaLog log_;
  /// The newest epoch that this replica has heard of. A message may bring an epoch before etcd's watch does.
  Epoch epoch_;
  bool is_verified_;
  /// A promoted replica has one of these two: `comparison_` while it checks its log, and `primary_` once it leads.
  std::optional<LogComparison> comparison_;
  std::optional<Primary> primary_;
  /// The ack to send once the log is on disk.
  std::optional<Message> ack_;
  Clock::time_point answered_at_;
};

}  // namespace sectional::cluster
