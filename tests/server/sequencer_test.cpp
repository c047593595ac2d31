#include "server/standalone/sequencer.hpp"

#include <catch2/catch.hpp>

namespace sectional {
namespace {

TEST_CASE("a feed's bound does not pass a sequence that has yet to commit") {
  Sequencer sequencer(99);
  Sequencer::Ticket slow;
  Sequencer::Ticket fast;
  REQUIRE(sequencer.draw(slow, 1) == 100);
  REQUIRE(sequencer.draw(fast, 1) == 101);
  auto budget = Budget::brief(Deadline::max());
  REQUIRE(sequencer.settled(budget) == 99);
  sequencer.finish(fast, true);
  REQUIRE_THROWS_AS(sequencer.settled(budget), WouldBlock);
  sequencer.finish(slow, true);
  REQUIRE(sequencer.settled(budget) == 101);
}

}  // namespace
}  // namespace sectional
