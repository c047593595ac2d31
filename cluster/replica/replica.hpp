#pragma once

#include "cluster/replica/log_comparison.hpp"
#include "cluster/replica/primary.hpp"

namespace sectional::cluster {

/// One copy of a shard in the primary/backup protocol. It does no I/O: its host brings it events, and carries out what
/// it asks for. One thread uses it at a time.
class Replica {
 public:
  /// `config` has this copy, and was read from etcd after the node started: a copy stores no epoch of its own.
  /// Unless it `is_verified`, its log may be older than the one that it has confirmed to primaries.
  Replica(ReplicaHost& host, Member self, ShardConfig config, Entry last, Position applied, bool is_verified);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;

  ReplicaId id() const { return id_; }
  const ShardConfig& config() const { return config_; }
  /// Whether its log is known to hold all that it has ever confirmed: it has caught up with a primary, or has compared
  /// its log with those of other copies.
  bool is_verified() const { return is_verified_; }
  /// Whether what is applied here has every acknowledged write, provided that the node's lease holds.
  bool is_serving() const { return primary_ && primary_->is_serving(); }
  /// Whether it serves, has a majority in sync, and has no entry under way.
  bool is_ready_to_write() const { return primary_ && primary_->is_ready_to_write(); }
  /// While it is set, `tick` is due every 100 ms or so. An idle shard needs none, and sends nothing.
  bool needs_ticks() const { return primary_ ? primary_->needs_ticks() : comparison_ || log_.committed() < log_.end(); }

  /// It must be ready to write.
  void write(Payload payload) { primary_.value().write(std::move(payload)); }

  /// Also for when the members have changed.
  void tick();
  /// It must still have this copy. Older versions are ignored.
  void on_config(ShardConfig config);
  /// The node has lost its lease, and has this one now.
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
  /// The newest that it has heard of. A message may bring one before etcd's watch does.
  Epoch epoch_;
  bool is_verified_;
  /// While it is promoted, it has one of these two.
  std::optional<LogComparison> comparison_;
  std::optional<Primary> primary_;
  /// What it sends once the log is on disk.
  std::optional<Message> ack_;
  Clock::time_point answered_at_;
};

}  // namespace sectional::cluster
