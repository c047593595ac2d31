#include "cluster/directory/evictor.hpp"

#include <catch2/catch.hpp>

#include "tests/support/manual_time.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr NodeId kOak{1};
constexpr NodeId kElm{2};
constexpr NodeId kAsh{3};
constexpr NodeId kNewcomer{4};

/// A directory in memory, whose members have leases of 5 seconds.
class TestDirectory final : public Directory {
 public:
  TestDirectory() {
    observer_ = [](const Listing& /*changes*/) {};
    for (const auto node : {kOak, kElm, kAsh}) enrol(node, true);
  }
  void start(Observer /*observer*/) override {}
  void when_reached(EtcdRevision /*revision*/, std::function<void(bool)> action) override { action(true); }
  void await_observer() override {}

  bool try_commit(std::vector<Put> puts) override {
    if (is_away) throw Error::unavailable("The change may or may not take effect.");
    Listing changes{{key::kChanged, {"", ++last_, 1}}};
    for (const auto& put : puts) {
      if (put.expected && put.expected != find(put.key).revision) return false;
      changes[put.key] = put.value ? EtcdValue{*put.value, last_, 1} : EtcdValue{};
    }
    take(std::move(changes));
    return true;
  }

  void enrol(NodeId node, bool is_established) {
    const MemberRecord member{.member = {node, Session{1}}, .lease_seconds = 5, .is_established = is_established};
    try_commit({{key::of(key::kNodes, node), encode_record(NodeRecord{.id = node, .was_established = is_established})},
                {key::of(key::kMembers, node), encode_record(member)},
                {key::of(key::kLeases, node), ""},
                {key::kEnrolments, ""}});
  }
  void end_lease(NodeId node) { take({{key::of(key::kLeases, node), {}}}); }
  bool is_member(NodeId node) const { return roster()->members.contains(node); }

  bool is_away = false;

 private:
  EtcdRevision last_ = 0;
};

struct Evicting {
  bool vouch_for(NodeId node) { return evictor.vouch_for({node, Session{1}}, directory.revision()); }
  /// Whether `node` is still a member once `self` has looked, now and after `wait`.
  bool spares(NodeId self, NodeId node, Clock::duration wait) {
    evictor.evict_lapsed(self);
    time.advance(wait);
    evictor.evict_lapsed(self);
    return directory.is_member(node);
  }

  ManualTime time;
  TestDirectory directory;
  Evictor evictor{directory, time};
};

TEST_CASE_METHOD(Evicting, "a member is evicted only when its lease and every promise to it are over") {
  CHECK(spares(kOak, kElm, 60s));
  REQUIRE(vouch_for(kElm));
  directory.end_lease(kElm);
  CHECK(spares(kOak, kElm, 4999ms));
  CHECK_FALSE(spares(kOak, kElm, 1ms));
  CHECK_FALSE(vouch_for(kElm));
}

TEST_CASE_METHOD(Evicting, "a node keeps the promises that it may have made before it started") {
  directory.end_lease(kElm);
  CHECK(spares(kOak, kElm, 4999ms));
  CHECK_FALSE(spares(kOak, kElm, 1ms));
}

TEST_CASE_METHOD(Evicting,
                 "a node does not vouch for one that lacks a change, nor while its eviction may be on its way") {
  CHECK_FALSE(evictor.vouch_for({kElm, Session{1}}, directory.revision() - 1));
  CHECK_FALSE(evictor.vouch_for({kElm, Session{2}}, directory.revision()));
  time.advance(60s);
  directory.end_lease(kElm);
  directory.is_away = true;
  CHECK_THROWS_AS(evictor.evict_lapsed(kOak), Error);
  CHECK_FALSE(vouch_for(kElm));
  directory.is_away = false;
  directory.enrol(kElm, true);
  CHECK(vouch_for(kElm));
}

TEST_CASE_METHOD(Evicting,
                 "a node that the members may not know evicts them only if they are too few to serve without etcd") {
  directory.enrol(kNewcomer, false);
  for (const auto node : {kOak, kElm, kAsh}) directory.end_lease(node);
  CHECK(spares(kNewcomer, kOak, 60s));
  directory.try_commit({{key::of(key::kNodes, kOak),
                         encode_record(NodeRecord{.id = kOak, .is_draining = true, .was_established = true})}});
  CHECK(spares(kNewcomer, kOak, 60s));
  directory.try_commit({{key::of(key::kMembers, kAsh)}});
  CHECK(spares(kNewcomer, kOak, 60s));
  directory.try_commit({{key::of(key::kMembers, kElm)}});
  CHECK(spares(kNewcomer, kOak, 4999ms));
  CHECK_FALSE(spares(kNewcomer, kOak, 1ms));
}

}  // namespace

}  // namespace sectional::cluster
