#include <catch2/catch.hpp>

#include "tests/cluster/simulation.hpp"
#include "tests/cluster/world.hpp"

namespace sectional::cluster::simulation {
namespace {

Totals simulate_seeds(std::uint64_t first, std::uint64_t count) {
  Totals totals;
  for (auto seed = first; seed < first + count; ++seed) {
    CAPTURE(seed);
    REQUIRE_NOTHROW(simulate(seed, Flaw::none, totals));
  }
  return totals;
}

TEST_CASE("a shard loses no write, serves no stale read and heals, through faults, old folders and moves") {
  const auto totals = simulate_seeds(0, 300);
  REQUIRE(totals.reads > 0);
  REQUIRE(totals.epochs > 1000);
  REQUIRE(totals.snapshots > 100);
  REQUIRE(totals.rollbacks > 300);
  REQUIRE(totals.full_windows > 150);
}

TEST_CASE("the same for 10,000 more seeds", "[.soak]") {
  const auto totals = simulate_seeds(300, 10'000);
  WARN(totals.acknowledged << " writes, " << totals.reads << " reads, " << totals.epochs << " epochs, "
                           << totals.snapshots << " snapshots, " << totals.rollbacks << " old folders");
}

TEST_CASE("the simulation notices a safeguard that is taken away") {
  const auto flaw = GENERATE(Flaw::no_epoch_check, Flaw::promotes_any_replica, Flaw::believes_old_folders);
  const auto loses_a_write = [&](std::uint64_t seed) {
    try {
      Totals totals;
      simulate(seed, flaw, totals);
      return false;
    } catch (const std::exception& error) {
      const std::string_view promise = error.what();
      return promise.starts_with("All copies apply") || promise.starts_with("A read sees");
    }
  };
  std::uint64_t seed = 0;
  while (seed < 300 && !loses_a_write(seed)) ++seed;
  REQUIRE(seed < 300);
}

}  // namespace
}  // namespace sectional::cluster::simulation
