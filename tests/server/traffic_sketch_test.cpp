#include "server/limits/traffic_sketch.hpp"

#include <catch2/catch.hpp>

#include "tests/support/manual_time.hpp"

namespace sectional {

using namespace std::chrono_literals;

TEST_CASE("the traffic of quiet nodes adds up, however old it is") {
  const auto merged = merge_traffic({{200, {{"a", 30}, {"b", 20}}, 60s}, {50, {{"b", 40}}, 1s}, {}});
  CHECK(merged.requests == 250);
  REQUIRE(merged.hottest.size() == 2);
  CHECK(merged.hottest[0].key == "b");
  CHECK(merged.hottest[0].amount == 60);
}

TEST_CASE("a node's traffic weighs as much as its rate of requests") {
  const RecentTraffic busy{1000, {{"hot", 900}}, 1s, true};
  const RecentTraffic a_tenth_as_busy{1900, {{"warm", 950}}, 10s, true};
  const RecentTraffic idle{500, {{"cold", 100}}, 500s};
  const auto merged = merge_traffic({idle, a_tenth_as_busy, busy});
  CHECK(merged.requests == 1000 + 100 + 1);
  REQUIRE(merged.hottest.size() == 2);
  CHECK(merged.hottest[0].amount == 900);
  CHECK(merged.hottest[1].amount == 50);
}

TEST_CASE("a sketch is saturated once it has had to forget requests") {
  const ManualTime time;
  TrafficSketch sketch(time);
  for (int n = 0; n < 1500; ++n) sketch.record("a");
  CHECK_FALSE(sketch.recent().is_saturated);
  for (int n = 0; n < 1500; ++n) sketch.record("a");
  CHECK(sketch.recent().is_saturated);
}

TEST_CASE("a sketch halves its counts for every ten minutes that pass") {
  ManualTime time;
  TrafficSketch sketch(time);
  for (int n = 0; n < 800; ++n) sketch.record("a");
  time.advance(10min - 1s);
  CHECK(sketch.recent().requests == 800);
  time.advance(1s);
  CHECK(sketch.recent().requests == 400);
  time.advance(30min);
  const auto traffic = sketch.recent();
  CHECK(traffic.requests == 50);
  CHECK(traffic.hottest.at(0).amount == 50);
  CHECK(traffic.mean_age == 40min);
  time.advance(24h);
  CHECK(sketch.recent().hottest.empty());
}

}  // namespace sectional
