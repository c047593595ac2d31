#include "server/peers/shared_sequencer.hpp"

#include <catch2/catch.hpp>

namespace sectional::cluster {
namespace {

Sequence draw(SharedSequencer& sequencer, std::uint64_t count = 1, Sequence after = 0) {
  Sequence first = 0;
  const auto drawn = sequencer.draw(first, count, after);
  sequencer.finish(first);
  return drawn;
}

TEST_CASE("a node draws above what is settled and what the writer has seen, and never in another's lane") {
  SharedSequencer low;
  SharedSequencer high;
  low.set_window(1, {});
  high.set_window(2, {});
  auto budget = Budget::unlimited();
  const auto theirs = draw(high);
  CHECK(draw(low) < theirs);
  low.settle(theirs, budget);
  const auto later = draw(low);
  CHECK(later > theirs);
  CHECK(draw(high, 1, later) > later);

  const auto run = draw(low, SharedSequencer::kMaxConsecutive);
  CHECK(run >> kCountBits == (run + SharedSequencer::kMaxConsecutive - 1) >> kCountBits);
  CHECK(draw(low) >= run + SharedSequencer::kMaxConsecutive);
}

TEST_CASE("settling waits for an open commit, and nothing is drawn past the window") {
  SharedSequencer sequencer;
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
