#include "server/access/login_throttle.hpp"

#include <catch2/catch.hpp>

#include "base/error.hpp"
#include "tests/support/manual_time.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

struct GuessedLogin {
  const LoginThrottle::Source guesser{"192.0.2.1", "ada"};
  ManualTime time;
  LoginThrottle throttle;

  void fail(int times) {
    for (int n = 0; n < times; ++n) throttle.failed(guesser, time.now());
  }

  /// How many milliseconds the next attempt has to wait.
  std::int64_t next_wait() { return (throttle.take_turn(guesser, time.now()).value_or(time.now()) - time.now()) / 1ms; }
};

TEST_CASE_METHOD(GuessedLogin, "from the fifth failed login on, the wait doubles up to a second") {
  for (const int expected : {0, 0, 0, 0, 125, 250, 500, 1000, 1000}) {
    fail(1);
    CHECK(next_wait() == expected);
    time.advance(1s);
  }
  CHECK_FALSE(throttle.take_turn({"192.0.2.2", "ada"}, time.now()).has_value());
  CHECK_FALSE(throttle.take_turn({"192.0.2.1", "bob"}, time.now()).has_value());
}

TEST_CASE_METHOD(GuessedLogin, "a login that would wait more than five seconds for its turn is refused") {
  fail(8);
  for (const int expected : {1000, 2000, 3000, 4000, 5000}) CHECK(next_wait() == expected);
  CHECK_THROWS_AS(next_wait(), Error);
  time.advance(1s);
  CHECK(next_wait() == 5000);
}

TEST_CASE_METHOD(GuessedLogin, "failed logins are forgotten after five minutes") {
  const auto [minutes, expected] = GENERATE(std::pair{5, 1000}, std::pair{6, 0});
  fail(8);
  time.advance(std::chrono::minutes(minutes));
  std::ignore = next_wait();
  fail(1);
  CHECK(next_wait() == expected);
}

}  // namespace
}  // namespace sectional
