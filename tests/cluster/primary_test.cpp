#include <catch2/catch.hpp>

#include <set>

#include "cluster/replica.hpp"

namespace sectional::cluster {
namespace {

constexpr NodeId kSelf{1};
constexpr NodeId kSecond{2};
constexpr NodeId kThird{3};

/// Its clock stands still and no other copy answers, so nothing here comes from a timeout.
struct StillHost final : ReplicaHost {
  Clock::time_point now() const override { return {}; }
  bool is_member(NodeId /*node*/) const override { return true; }
  bool is_full(NodeId node) const override { return full.contains(node); }
  void send(Message /*message*/) override {}
  void send_from_log(Message /*message*/) override {}
  void store(std::vector<Entry> /*entries*/) override {}
  void install(Snapshot /*snapshot*/) override {}
  void apply(Position /*through*/) override {}
  void propose(ShardConfig config) override { proposed = std::move(config); }
  void finish_write(WriteOutcome /*outcome*/) override {}

  std::set<NodeId> full;
  std::optional<ShardConfig> proposed;
};

/// What a new primary of three copies proposes at once, when these nodes' disks are full.
std::optional<ShardConfig> first_proposal(std::set<NodeId> full) {
  StillHost host;
  host.full = std::move(full);
  const Member self{kSelf, Session{1}};
  const auto config = ShardConfig::of_new_shard({kSelf, kSecond, kThird}, self, 3).led_by(self);
  Replica replica(host, self, config, {}, 0);
  replica.on_config(config);
  replica.tick();
  return host.proposed;
}

TEST_CASE("a primary does not wait for a copy whose disk is known to be full") {
  CHECK_FALSE(first_proposal({}).has_value());
  const auto proposed = first_proposal({kThird});
  REQUIRE(proposed.has_value());
  CHECK(proposed->copy_on(kSecond)->in_sync);
  CHECK_FALSE(proposed->copy_on(kThird)->in_sync);
}

TEST_CASE("full disks do not make a primary give up its majority") {
  CHECK_FALSE(first_proposal({kSecond, kThird}).has_value());
}

}  // namespace
}  // namespace sectional::cluster
