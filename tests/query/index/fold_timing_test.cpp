#include <catch2/catch.hpp>

#include "query/index/document_counts.hpp"
#include "tests/support/temporary_folder.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a fold is put off only while writes go on, nobody counts, and the last fold is recent") {
  const TemporaryFolder folder;
  Engine engine(folder.path, 8 << 20);
  ShardStore store(engine, ShardId{1}, false, 0);
  FoldTiming timing;
  auto now = Clock::time_point(1h);
  const auto puts_off_after_write = [&](Clock::duration pause) {
    store.set_last_sequence(store.last_sequence() + 1);
    return timing.puts_off(store, now += pause);
  };
  CHECK_FALSE(puts_off_after_write(0s));
  CHECK(puts_off_after_write(1s));
  CHECK_FALSE(puts_off_after_write(1s));

  CHECK(puts_off_after_write(1ms));
  CHECK_FALSE(timing.puts_off(store, now));

  store.note_counted();
  CHECK_FALSE(puts_off_after_write(1ms));
  CHECK(puts_off_after_write(1ms));
}

}  // namespace
}  // namespace sectional
