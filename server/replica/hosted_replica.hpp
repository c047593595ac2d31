#pragma once

#include "cluster/replica/replica.hpp"
#include "server/replica/replica_disk.hpp"
#include "server/replica/unique_key_gate.hpp"
#include "server/replica/write_queue.hpp"

namespace sectional::cluster {

class ReplicaWorker;
struct Roster;

/// What a replica is to do, according to its database's entry in the directory.
struct Assignment {
  ShardConfig config;
  /// This node's current session.
  Session session{};
  /// Whether resharding has yet to give the shard to its database.
  bool is_new = false;
  bool is_paused = false;
  bool keeps_whole_log = false;
};

/// This node's replica of a shard: the `Replica` state machine with its disk, its network and its waiting writes.
class HostedReplica final : public std::enable_shared_from_this<HostedReplica>, ReplicaHost, ReplicaDisk::Listener {
 public:
  /// It blocks, unless the replica `is_new`. The replica starts with its first `assign`. Unless `is_verified`, its log
  /// may be older than what it has confirmed to primaries.
  HostedReplica(std::shared_ptr<SharedDatabase> database, const ReplicaRecord& record, HashRange range, bool is_new,
                bool is_verified);

  // Any thread may call these.

  const std::shared_ptr<SharedDatabase>& database() const { return database_; }
  ShardNumber number() const { return number_; }
  std::uint64_t since() const { return since_; }
  std::shared_ptr<ReplicaData> data() const;
  bool is_verified() const { return is_verified_; }
  bool is_closed() const { return is_closed_; }
  /// Whether this replica serves as the primary, and has had every acknowledged write ever since `from`.
  bool serves(Clock::time_point from = Clock::time_point::max() - std::chrono::seconds(1)) const;
  static Refusal not_serving() { return {"It has no primary that is ready."}; }

  /// One thread calls it at a time, and first before any other thread uses the replica.
  void assign(Assignment assignment);
  void submit(std::shared_ptr<Write> write, OnReply on_reply);
  void receive(Message message);
  /// Makes the replica check again whether it may start a write.
  void wake();
  /// Lets the shard's logs drop the entries before this position.
  void note_backed_up(Position position);
  /// Delivers the snapshot that `SnapshotTransfers` has fetched, or nothing if the transfer failed.
  void end_transfer(std::optional<ReplicaDisk::Install> snapshot);
  void close(bool erases);

  // Only the replica's worker calls these.

  bool has_work() const { return disk_.has_work() && !has_failed_; }
  bool needs_ticks() const;
  bool is_writing() const { return writes_.entries_in_flight() > 0; }
  void tick();
  /// Makes the next entry of the waiting writes, if it may.
  void start_write();
  /// Whether `start_write` has made an entry and left other writes waiting, so that it should be called again.
  bool has_backlog() const { return has_backlog_; }
  bool stage(Pass pass, Batch& batch, CounterCache& counters) {
    return has_work() && disk_.stage(pass, batch, counters);
  }
  void committed() { disk_.committed(); }
  /// Reports that the staged step could not be committed. A step that must happen is tried again at the
  /// next tick.
  void failed(const Error& error);
  /// Updates what `serves` and `is_verified` tell other threads.
  void update_serving_state();

 private:
  template <class Action>
  void post(Action action);
  void adopt(const Assignment& assignment);
  void take_offer(Message offer);
  void discard_snapshot();
  /// Wakes the feeds of all nodes, and with `has_designs` has the catalog compared with this shard.
  void announce(ChangeSummary changes, bool has_designs);
  bool is_repeated_too_soon(const Message& message);
  std::optional<Reply> reason_not_to_write() const;
  bool has_room_for_documents() const;
  /// Whether the next entry can be checked against the unique indexes. If so, `start_entry` must follow.
  bool can_check_unique_keys();
  bool start_entry();
  void drop_prepared();
  void apply_deferred();

  Clock::time_point now() const override { return context_.time.now(); }
  std::optional<Session> session_of(NodeId node) const override;
  bool is_retired(NodeId node) const override;
  bool is_full(NodeId node) const override;
  void send(Message message) override;
  void send_from_log(Message message) override;
  void store(std::vector<Entry> entries) override;
  void install(Snapshot snapshot) override;
  void apply(Position through) override;
  void propose(ShardConfig config) override;
  void finish_write(WriteOutcome outcome) override;

  void on_stored() override { replica_->on_stored(); }
  void on_installed(std::shared_ptr<ReplicaData> data) override;
  void on_applied(Position through) override;
  void on_written_alone(const std::optional<Error>& error) override;
  void on_changes(EntryEffects effects) override;

  const std::shared_ptr<SharedDatabase> database_;
  const Context& context_ = database_->context;
  const ShardNumber number_;
  const std::uint64_t since_;
  ReplicaWorker& worker_;
  mutable std::mutex data_mutex_;
  std::shared_ptr<ReplicaData> data_;
  std::atomic<bool> is_verified_;
  std::atomic<bool> is_closed_ = false;
  bool is_assigned_ = false;
  std::atomic<Session> serving_session_{};
  std::atomic<Clock::time_point> serving_since_ = Clock::time_point::max();

  ReplicaDisk disk_;
  WriteQueue writes_;
  /// It is made when the database first has a unique index.
  std::unique_ptr<UniqueKeyGate> unique_keys_;
  Assignment assignment_;
  std::shared_ptr<const Roster> roster_;
  std::optional<Replica> replica_;
  /// The epoch in which this replica serves as the primary, or 0 if it does not.
  Epoch served_epoch_ = 0;
  /// As in `WriteQueue::Basis`. Nothing while the replica has entries whose receipts it has not seen, because it got
  /// them in a snapshot or before the node started, and does not know yet from when on it has seen all.
  std::optional<EtcdRevision> has_receipts_since_;
  bool has_installed_ = false;
  bool has_failed_ = false;
  bool has_backlog_ = false;
  /// A follower serves no reads, so it lets small entries gather until the next tick, and applies them together. These
  /// are how far it is to apply then, and how much it has stored since it last did.
  std::optional<Position> deferred_through_;
  std::size_t deferred_bytes_ = 0;

  /// The last large entry that each node was sent, and when it may be sent again.
  std::map<NodeId, std::pair<EntryId, Deadline>> large_sends_;
  /// The primary's latest `Snapshot` message, which says that its log has been trimmed past this replica's position,
  /// and the data that was fetched in response.
  std::optional<Message> offer_;
  std::optional<ReplicaDisk::Install> snapshot_;
  bool is_transferring_ = false;
};

}  // namespace sectional::cluster
