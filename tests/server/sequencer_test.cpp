#include "server/commit/sequencer.hpp"

#include <catch2/catch.hpp>

namespace sectional::cluster {
namespace {

Sequence draw(Sequencer& sequencer, std::uint64_t count = 1, Sequence after = 0) {
  Sequence first = 0;
  const auto drawn = sequencer.draw(first, count, after);
  sequencer.finish(first);
  return drawn;
}

TEST_CASE("a node draws above what is settled and what the writer has seen, and never in another's lane") {
  Sequencer low(false);
  Sequencer high(false);
  low.set_window(1, {});
  high.set_window(2, {});
  auto budget = Budget::unlimited();
  const auto theirs = draw(high);
  CHECK(draw(low) < theirs);
  low.settle(theirs, budget);
  const auto later = draw(low);
  CHECK(later > theirs);
  CHECK(draw(high, 1, later) > later);

  const auto run = draw(low, low.max_consecutive());
  CHECK(run >> kCountBits == (run + low.max_consecutive() - 1) >> kCountBits);
  CHECK(draw(low) >= run + low.max_consecutive());
}

TEST_CASE("a feed's bound does not pass a sequence that has yet to commit") {
  Sequencer sequencer(true);
  sequencer.resume_after(99);
  Sequence slow = 0;
  Sequence fast = 0;
  REQUIRE(sequencer.draw(slow, 1, 0) == 100);
  REQUIRE(sequencer.draw(fast, 1, 0) == 101);
  auto budget = Budget::brief(Deadline::max());
  REQUIRE(sequencer.newest() == 99);
  sequencer.settle(99, budget);

  sequencer.finish(fast, 101);
  REQUIRE(sequencer.newest() == 101);
  REQUIRE_THROWS_AS(sequencer.settle(101, budget), WouldBlock);
  sequencer.finish(slow, 100);
  sequencer.settle(101, budget);
  REQUIRE(draw(sequencer) == 102);
}

TEST_CASE("settling waits for an open commit, and nothing is drawn past the window") {
  Sequencer sequencer(false);
  sequencer.set_window(1, {5, 7});
  Sequence first = 0;
  CHECK(sequencer.draw(first, 2, 0) >> kTickShift == 5);
  auto brief = Budget::brief(Deadline::max());
  CHECK_THROWS_AS(sequencer.settle(first, brief), WouldBlock);
  sequencer.finish(first);
  sequencer.settle(first, brief);
  CHECK_THROWS_AS(draw(sequencer, 1, Sequence{7} << kTickShift), Error);
}

}  // namespace
}  // namespace sectional::cluster
