#include <catch2/catch.hpp>

#include <set>

#include "cluster/replica/replica.hpp"

namespace sectional::cluster {
namespace {

constexpr NodeId kSelf{1};
constexpr NodeId kSecond{2};
constexpr NodeId kThird{3};
constexpr Session kSession{1};

/// A host whose peers never answer, and whose clock moves only when a test sets it.
struct StillHost final : ReplicaHost {
  Clock::time_point now() const override { return time; }
  std::optional<Session> session_of(NodeId /*node*/) const override { return kSession; }
  bool is_retired(NodeId /*node*/) const override { return false; }
  bool is_full(NodeId node) const override { return full.contains(node); }
  void send(Message message) override { sent.push_back(std::move(message)); }
  void send_from_log(Message /*message*/) override {}
  void store(std::vector<Entry> /*entries*/) override {}
  void install(Snapshot /*snapshot*/) override {}
  void apply(Position /*through*/) override {}
  void propose(ShardConfig config) override { proposed = std::move(config); }
  void finish_write(WriteOutcome /*outcome*/) override {}

  Clock::time_point time;
  std::set<NodeId> full;
  std::vector<Message> sent;
  std::optional<ShardConfig> proposed;
};

/// What a new primary of three replicas proposes at once, when these nodes' disks are full.
std::optional<ShardConfig> first_proposal(std::set<NodeId> full) {
  StillHost host;
  host.full = std::move(full);
  const Member self{kSelf, kSession};
  const auto config = ShardConfig::of_new_shard({kSelf, kSecond, kThird}, self, 3).led_by(self);
  Replica replica(host, self, config, {}, {}, true);
  replica.on_config(config);
  replica.tick();
  return host.proposed;
}

TEST_CASE("a primary does not wait for a copy whose disk is known to be full") {
  CHECK_FALSE(first_proposal({}).has_value());
  const auto proposed = first_proposal({kThird});
  REQUIRE(proposed.has_value());
  CHECK(proposed->replica_on(kSecond)->in_sync);
  CHECK_FALSE(proposed->replica_on(kThird)->in_sync);
}

TEST_CASE("a copy confirms no entry in the place of one that it has committed") {
  StillHost host;
  const Member primary{kSecond, kSession};
  const auto config = ShardConfig::of_new_shard({kSelf, kSecond, kThird}, primary, 3).led_by(primary);
  Replica replica(host, {kSelf, kSession}, config, {10, 1}, {}, true);
  const auto ack_for = [&](Append append) {
    replica.on_message({config.replica_on(kSecond)->id, replica.id(), 2, std::move(append), kSession});
    return std::get<Ack>(host.sent.back().body);
  };
  CHECK_FALSE(ack_for({{5, 1}, {{{6, 1}}}, 6}).has_diverged);
  CHECK(ack_for({{5, 1}, {{{6, 2}}}, 5}).has_diverged);
  CHECK(ack_for({{10, 2}, {{{11, 2}}}, 11}).has_diverged);
}

TEST_CASE("a primary makes way for a copy that is ahead, and once it has served, has such a copy built anew") {
  StillHost host;
  const Member self{kSelf, kSession};
  const auto config = ShardConfig::of_new_shard({kSelf, kSecond}, self, 2).led_by(self);
  Replica replica(host, self, config, {5, 1}, {}, true);
  replica.on_stored();
  const auto hear = [&](Ack ack) {
    replica.on_message({config.replica_on(kSecond)->id, replica.id(), 2, ack, kSession});
  };
  SECTION("before it has served") {
    hear({10});
    CHECK(host.proposed == config.with_out_of_sync(kSelf));
  }
  SECTION("after") {
    hear({6});
    hear({.has_diverged = true});
    REQUIRE(host.proposed.has_value());
    CHECK(*host.proposed->replica_on(kSecond) == ReplicaInfo{{kSecond, config.version + 1}, false});
  }
}

TEST_CASE("a primary gives up its majority for a copy that is behind on an old folder, but not for a silent one") {
  StillHost host;
  const Member self{kSelf, kSession};
  const auto config = ShardConfig::of_new_shard({kSelf, kSecond}, self, 2).led_by(self);
  Replica replica(host, self, config, {50, 1}, {{{51, 1}}}, true);
  const bool answers = GENERATE(false, true);
  if (answers) replica.on_message({config.replica_on(kSecond)->id, replica.id(), 2, Ack{10, true}, kSession});
  host.time += kLongestSilence;
  replica.tick();
  CHECK(host.proposed == (answers ? std::optional(config.with_out_of_sync(kSecond)) : std::nullopt));
}

TEST_CASE("a primary sends later entries before the first is confirmed, up to a limit") {
  StillHost host;
  const Member self{kSelf, kSession};
  const auto config = ShardConfig::of_new_shard({kSelf, kSecond}, self, 2);
  Replica replica(host, self, config, {}, {}, true);
  const auto confirm = [&](Position through) {
    replica.on_message({config.replica_on(kSecond)->id, replica.id(), 1, Ack{through}, kSession});
    replica.on_applied(through);
  };
  replica.on_stored();
  confirm(1);

  host.sent.clear();
  while (replica.is_ready_to_write()) {
    replica.write(std::make_shared<const std::string>());
    replica.on_stored();
  }
  REQUIRE(host.sent.size() == kMostInFlight);
  const auto& last = std::get<Append>(host.sent.back().body);
  CHECK(last.after == EntryId{kMostInFlight, 1});
  CHECK(last.entries.size() == 1);
  CHECK(last.committed == 1);
  confirm(2);
  CHECK(replica.is_ready_to_write());
}

TEST_CASE("of two logs, the one that may hold an acknowledged entry is ahead") {
  const LogTail longer{{3, 2}, {{4, 2}, {5, 2}, {6, 2}}};
  const LogTail older{{5, 2}};
  CHECK(longer.is_ahead_of(older));
  CHECK_FALSE(older.is_ahead_of(longer));

  const LogTail replaced{{4, 2}, {{5, 3}}};
  CHECK(replaced.is_ahead_of(longer));
  CHECK(older.is_ahead_of(replaced));
  CHECK_FALSE(replaced.is_ahead_of(older));
}

TEST_CASE("full disks do not make a primary give up its majority") {
  CHECK_FALSE(first_proposal({kSecond, kThird}).has_value());
}

}  // namespace
}  // namespace sectional::cluster
