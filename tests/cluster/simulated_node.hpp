#pragma once

#include <deque>

#include "cluster/replica/replica.hpp"
#include "tests/cluster/world.hpp"

namespace sectional::cluster::simulation {

/// A node with at most one replica of the simulated shard. It checks everything that its replica does against the
/// world's record.
class SimulatedNode final : public ReplicaHost {
 public:
  SimulatedNode(World& world, NodeId id, bool doubts_its_folder)
      : world_(world), id_(id), doubts_its_folder_(doubts_its_folder) {}

  void start();
  /// Kills the process. Whatever was not synced may be lost.
  void crash();
  /// Takes a backup of the node's folder, even while the node runs.
  void back_up() { backup_ = disk_; }
  /// Restores the folder from that backup. The node must be down.
  void roll_back();
  /// Whether the node's disk holds `replica`, with every entry that any replica has applied.
  bool has_history(ReplicaId replica) const;
  void pause(Duration time) { paused_until_ = std::max(paused_until_, world_.now() + time); }
  void cut_off_etcd(Duration time) { cut_until_ = world_.now() + time; }
  bool is_up() const { return is_up_; }

  void receive(Message message);
  /// These two do nothing unless the node believes that it is the primary. A write does not even check the lease.
  void try_to_write();
  void try_to_read();

  const std::optional<Replica>& replica() const { return replica_; }
  Position applied() const { return disk_.applied; }

 private:
  struct Disk {
    ReplicaId replica;
    /// The id of the entry before the first one in `log`.
    EntryId base;
    std::deque<Entry> log;
    Position applied = 0;
    Position synced_applied = 0;
    std::uint64_t stamp = 0;

    Position end() const { return base.position + log.size(); }
    const Entry& at(Position position) const { return log.at(position - base.position - 1); }
  };

  Clock::time_point now() const override { return world_.now(); }
  std::optional<Session> session_of(NodeId node) const override {
    return members_.contains(node) ? std::optional(members_.at(node)) : std::nullopt;
  }
  bool is_retired(NodeId /*node*/) const override { return false; }
  bool is_full(NodeId /*node*/) const override { return false; }
  void send(Message message) override { world_.deliver(std::move(message)); }
  void send_from_log(Message message) override;
  void store(std::vector<Entry> entries) override;
  void install(Snapshot snapshot) override;
  void apply(Position through) override;
  void propose(ShardConfig config) override;
  void finish_write(WriteOutcome outcome) override;

  /// Runs an action after `delay`. A pause of the process postpones the action, and a crash drops it.
  void later(Duration delay, std::function<void()> action);
  void on_disk(std::function<void()> work, std::function<void()> done);
  void work_on_disk();
  void write_alone();
  void record_applied(const Entry& entry);
  void talk_to_etcd();
  void advance_stamp() { world_.stamps[id_] = disk_.stamp = world_.stamps[id_] + 1; }
  void learn(const ShardConfig& config, Members members);
  void keep_ticking();

  World& world_;
  const NodeId id_;
  const bool doubts_its_folder_;
  Disk disk_;
  Disk backup_;
  /// True until the process has heard from etcd once.
  bool is_starting_ = true;
  bool is_up_ = false;
  /// Both rise with each crash, and `replica_generation_` also with each new replica, which cancels the actions
  /// scheduled before.
  std::uint64_t process_generation_ = 0;
  std::uint64_t replica_generation_ = 0;
  Clock::time_point paused_until_;
  Clock::time_point cut_until_;
  Session session_{};
  Clock::time_point lease_until_;
  Clock::time_point learnt_at_;
  Members members_;
  std::optional<Replica> replica_;
  std::deque<std::pair<std::function<void()>, std::function<void()>>> disk_queue_;
  /// The writes in flight, the oldest first.
  std::deque<Entry> writing_;
};

}  // namespace sectional::cluster::simulation
