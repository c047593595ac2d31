#include "tests/cluster/simulation.hpp"

#include <algorithm>
#include <array>

#include "cluster/placement/steering.hpp"
#include "tests/cluster/simulated_node.hpp"

namespace sectional::cluster::simulation {
namespace {

using namespace std::chrono_literals;

class Simulation {
 public:
  Simulation(std::uint64_t seed, Flaw flaw) : world_(seed), flaw_(flaw) {
    constexpr std::array<std::size_t, 6> kReplicas{1, 2, 3, 3, 3, 5};
    target_.nodes.resize(kReplicas[world_.below(kReplicas.size())]);
    for (auto count = target_.nodes.size() + world_.below(3); nodes_.size() < count;) {
      nodes_.emplace_back(world_, static_cast<NodeId>(nodes_.size()), flaw != Flaw::believes_old_folders);
    }
    choose_target();
    world_.config = ShardConfig::of_new_shard(target_.nodes, {target_.primary}, target_.nodes.size());
    world_.deliver = [this](const Message& message) { transmit(message); };
  }

  void run(Totals& totals) {
    for (auto& node : nodes_) node.start();
    every(200ms, [this] { control(); });
    every(60ms, [this] { use(); });
    every(2500ms, [this] { make_fault(); });
    every(3s, [this] { node(any_id()).back_up(); });
    world_.run_for(60s);
    world_.has_faults = false;
    world_.is_busy = world_.chance(15);
    world_.run_for(30s);
    const auto acknowledged = world_.acknowledged;
    world_.run_for(1s);
    require(world_.acknowledged > acknowledged, "Writes go on once the faults have ended.");
    require(world_.config.in_sync_count() == target_.nodes.size(), "Copies catch up while writes go on.");
    has_clients_ = world_.is_busy = false;
    world_.run_for(2s);
    check_rest();
    totals.acknowledged += world_.acknowledged;
    totals.reads += world_.reads;
    totals.epochs += world_.config.epoch;
    totals.snapshots += world_.snapshots;
    totals.rollbacks += rollbacks_;
    totals.full_windows += world_.most_in_flight == kMostInFlight ? 1 : 0;
  }

 private:
  SimulatedNode& node(NodeId id) { return nodes_[static_cast<std::size_t>(id)]; }
  NodeId any_id() { return static_cast<NodeId>(world_.below(nodes_.size())); }

  void every(Duration longest, const std::function<void()>& action) {
    world_.after(Duration(world_.below(longest.count())), [=, this] {
      action();
      every(longest, action);
    });
  }

  void choose_target() {
    for (auto next = target_.nodes.begin(); next != target_.nodes.end();) {
      *next = any_id();
      if (std::find(target_.nodes.begin(), next, *next) == next) ++next;
    }
    target_.primary = target_.nodes.front();
  }

  void transmit(const Message& message) {
    ++world_.messages;
    if (world_.now() < cut_until_[{message.from.node, message.to.node}]) return;
    const auto times = !world_.has_faults || world_.chance(92) ? 1 : 2 * world_.below(2);
    for (std::uint64_t i = 0; i < times; ++i) {
      world_.after(world_.delay(), [this, arriving = message]() mutable {
        auto& receiver = node(arriving.to.node);
        if (flaw_ == Flaw::no_epoch_check && receiver.replica()) arriving.epoch = receiver.replica()->config().epoch;
        receiver.receive(std::move(arriving));
      });
    }
  }

  void control() {
    auto seen = world_.config;
    for (auto& replica : seen.replicas) replica.in_sync = replica.in_sync || flaw_ == Flaw::promotes_any_replica;
    if (auto next = steer(seen, target_, world_.members())) {
      world_.after(world_.delay(), [this, next = std::move(*next)] { world_.compare_and_swap(next); });
    }
  }

  void use() {
    if (!has_clients_) return;
    for (auto& one : nodes_) world_.chance(50) ? one.try_to_write() : one.try_to_read();
  }

  /// Whether the protocol promises to survive rolling this node's folder back. It does for one old folder at a time,
  /// and never for the only replica that has some entry.
  bool survives_rollback_of(NodeId id) {
    // A shard with one replica has a second only while it moves, and that one may be removed at any time.
    if (world_.config.replication_factor == 1) return false;
    if (rolled_back_) {
      const auto* replica = world_.config.replica_on(*rolled_back_);
      const auto& one = node(*rolled_back_);
      if (replica != nullptr && !(one.replica() && one.replica()->is_verified() && one.has_history(replica->id)))
        return false;
    }
    return std::ranges::any_of(world_.config.replicas, [&](const ReplicaInfo& replica) {
      return replica.id.node != id && node(replica.id.node).has_history(replica.id);
    });
  }

  void roll_back(NodeId id) {
    node(id).roll_back();
    rolled_back_ = id;
    ++rollbacks_;
  }

  void make_fault() {
    if (!world_.has_faults) return;
    const auto id = world_.chance(50) ? world_.config.primary.node : any_id();
    const Duration time(world_.below(world_.chance(50) ? 1000 : 9000));
    const auto until = world_.now() + time;
    switch (world_.below(7)) {
      case 0:
        if (node(id).is_up()) node(id).crash();
        if (world_.chance(50) && survives_rollback_of(id)) roll_back(id);
        return world_.after(time, [this, id] { node(id).start(); });
      case 1:
        return node(id).pause(time);
      case 2:
        return node(id).cut_off_etcd(time);
      case 3:
        cut_until_[{id, any_id()}] = until;
        return;
      case 4:
        for (std::uint32_t other = 0; other < nodes_.size(); ++other) {
          cut_until_[{id, NodeId{other}}] = cut_until_[{NodeId{other}, id}] = until;
        }
        return;
      case 5:
        return choose_target();
      default:
        target_.primary = target_.nodes[world_.below(target_.nodes.size())];
    }
  }

  void check_rest() {
    const auto& config = world_.config;
    require(config.primary.node == target_.primary && config.replicas.size() == target_.nodes.size(),
            "The shard ends where it should be.");
    for (const auto id : target_.nodes) {
      require(config.replica_on(id) != nullptr && config.replica_on(id)->in_sync, "Every copy ends in sync.");
      require(node(id).applied() == world_.history.size(), "The copies end identical.");
      require(!node(id).replica()->needs_ticks(), "An idle shard needs no ticks.");
    }
    const auto messages = world_.messages;
    world_.run_for(5s);
    require(world_.messages == messages, "An idle shard sends nothing.");
  }

  World world_;
  const Flaw flaw_;
  std::deque<SimulatedNode> nodes_;
  ShardPlacement target_;
  std::map<std::pair<NodeId, NodeId>, Clock::time_point> cut_until_;
  bool has_clients_ = true;
  std::optional<NodeId> rolled_back_;
  std::uint64_t rollbacks_ = 0;
};

}  // namespace

void simulate(std::uint64_t seed, Flaw flaw, Totals& totals) {
  Simulation(seed, flaw).run(totals);
}

}  // namespace sectional::cluster::simulation
