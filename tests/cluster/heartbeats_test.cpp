#include "cluster/directory/heartbeats.hpp"

#include <catch2/catch.hpp>

#include <functional>

namespace sectional::cluster {
namespace {

/// A hundred members, whose probes are answered at once or never.
struct Hundred {
  Hundred() {
    for (std::uint32_t id = 0; id < 100; ++id) {
      members[NodeId{id}] = Session{1};
      nodes.emplace_back(NodeId{id});
    }
  }

  /// Returns how many probes the last of the beats has sent.
  std::size_t run(int beats, const std::function<bool(std::uint32_t, std::uint32_t)>& reaches) {
    std::size_t probes = 0;
    for (; beats > 0; --beats, now += Heartbeats::kInterval) {
      probes = 0;
      for (std::uint32_t from = 0; from < nodes.size(); ++from) {
        for (const auto to : nodes[from].beat(members, now)) {
          ++probes;
          if (reaches(from, static_cast<std::uint32_t>(to))) nodes[from].on_answer(to);
        }
      }
    }
    return probes;
  }

  std::ptrdiff_t count_unfit() const {
    return std::ranges::count_if(nodes, [this](const Heartbeats& node) { return !node.hears_half(members, now); });
  }

  Members members;
  std::vector<Heartbeats> nodes;
  Clock::time_point now;
};

TEST_CASE_METHOD(Hundred, "a hundred nodes send four probes each, and only those that reach under half give up") {
  const auto all = [](std::uint32_t /*from*/, std::uint32_t /*to*/) { return true; };
  CHECK(run(5, all) == 400);

  // Node 10 loses all its neighbours, but not the cluster.
  const auto is_cut_off = [](std::uint32_t node) { return node > 10 && node <= 14; };
  run(5, [&](std::uint32_t from, std::uint32_t to) { return is_cut_off(from) == is_cut_off(to); });
  CHECK(count_unfit() == 4);
  CHECK(nodes[10].hears_half(members, now));

  CHECK(run(2, all) == 400);
  CHECK(count_unfit() == 0);
}

}  // namespace

}  // namespace sectional::cluster
