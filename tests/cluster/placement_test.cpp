#include "cluster/placement/placement.hpp"

#include <catch2/catch.hpp>

#include <algorithm>
#include <set>

namespace sectional::cluster {
namespace {

using Placements = std::vector<ShardPlacement>;
using Counts = std::vector<std::size_t>;

/// `count` live sites. If `zones` is given, each of its letters is the zone of one node.
std::vector<Site> sites(std::size_t count, std::string_view zones = {}) {
  std::vector<Site> all;
  for (std::uint32_t i = 0; i < count; ++i)
    all.push_back({NodeId{i}, std::string(zones.empty() ? "" : zones.substr(i, 1))});
  return all;
}

Counts replicas(const Placements& shards, std::size_t nodes) {
  Counts counts(nodes);
  for (const auto& shard : shards) {
    for (const auto node : shard.nodes) ++counts.at(static_cast<std::size_t>(node));
  }
  return counts;
}

std::size_t spread(const Counts& counts) {
  return std::ranges::max(counts) - std::ranges::min(counts);
}

std::size_t moves(const Placements& before, const Placements& after) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < after.size(); ++i) {
    for (const auto node : after[i].nodes) count += std::ranges::count(before[i].nodes, node) == 0 ? 1 : 0;
  }
  return count;
}

void require_even(const Placements& shards, std::size_t nodes, std::size_t replication_factor) {
  Counts primaries(nodes);
  for (const auto& shard : shards) ++primaries.at(static_cast<std::size_t>(shard.primary));
  REQUIRE(std::ranges::all_of(shards, [&](const ShardPlacement& shard) {
    const std::set distinct(shard.nodes.begin(), shard.nodes.end());
    return distinct.size() == std::min(replication_factor, nodes) && distinct.size() == shard.nodes.size() &&
           distinct.contains(shard.primary);
  }));
  REQUIRE(spread(replicas(shards, nodes)) <= 1);
  REQUIRE(spread(primaries) <= 1);
}

/// How many replicas a shard has in each zone, largest count first.
Counts by_zone(const ShardPlacement& shard, std::string_view zones) {
  std::map<char, std::size_t> counts;
  for (const auto node : shard.nodes) ++counts[zones[static_cast<std::size_t>(node)]];
  Counts sorted;
  for (const auto& [zone, count] : counts) sorted.push_back(count);
  std::ranges::sort(sorted, std::greater());
  return sorted;
}

TEST_CASE("seven shards with one copy lie on three nodes as 3, 2 and 2") {
  REQUIRE(replicas(place(Placements(7), 1, sites(3)), 3) == Counts{3, 2, 2});
}

TEST_CASE("nodes join and leave with the fewest moves, and copies and primaries stay even") {
  const std::size_t shards = GENERATE(1, 2, 7, 8, 23, 59);
  const std::size_t replication_factor = GENERATE(1, 2, 3);
  auto placed = place(Placements(shards), replication_factor, sites(replication_factor));
  std::size_t nodes = replication_factor;
  CAPTURE(shards, replication_factor);
  while (nodes < 9) {
    const auto grown = place(placed, replication_factor, sites(++nodes));
    CAPTURE(nodes);
    require_even(grown, nodes, replication_factor);
    REQUIRE(moves(placed, grown) == shards * replication_factor / nodes);
    REQUIRE(place(grown, replication_factor, sites(nodes)) == grown);
    placed = grown;
  }
  while (nodes > 1) {
    const auto lost = replicas(placed, nodes).back();
    const auto shrunk = place(placed, replication_factor, sites(--nodes));
    CAPTURE(nodes);
    require_even(shrunk, nodes, replication_factor);
    // Where the nodes with room already have the lost node's shards, one more replica has to make way.
    REQUIRE(moves(placed, shrunk) <= lost + lost / 2 + 1);
    placed = shrunk;
  }
}

TEST_CASE("997 shards lie evenly on 100 nodes, and one more node takes only its share") {
  const auto placed = place(Placements(997), 3, sites(100));
  require_even(placed, 100, 3);
  const auto grown = place(placed, 3, sites(101));
  require_even(grown, 101, 3);
  REQUIRE(moves(placed, grown) == 997 * 3 / 101);
}

TEST_CASE("a shard's copies are spread over the zones, even where that makes nodes uneven") {
  const auto [zones, expected, counts] = GENERATE(table<std::string_view, Counts, Counts>({
      {"aabbcc", {1, 1, 1}, {6, 6, 6, 6, 6, 6}},
      {"aaabc", {1, 1, 1}, {4, 4, 4, 12, 12}},
      {"aabb", {2, 1}, {9, 9, 9, 9}},
      {"aaab", {2, 1}, {8, 8, 8, 12}},
      {"abcd", {1, 1, 1}, {9, 9, 9, 9}},
  }));
  CAPTURE(zones);
  const auto nodes = zones.size();
  for (const auto& before : {Placements(12), place(Placements(12), 3, sites(nodes))}) {
    const auto placed = place(before, 3, sites(nodes, zones));
    for (const auto& shard : placed) REQUIRE(by_zone(shard, zones) == expected);
    REQUIRE(replicas(placed, nodes) == counts);
  }
}

}  // namespace
}  // namespace sectional::cluster
