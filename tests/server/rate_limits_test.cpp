#include "server/limits/rate_limits.hpp"

#include <catch2/catch.hpp>

#include "base/error.hpp"
#include "tests/support/manual_time.hpp"
#include "tests/support/temporary_folder.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

/// A database that may take ten requests a second.
struct LimitedDatabase {
  const TemporaryFolder folder;
  ManualTime time;
  Config config{{}, folder.path / "settings.json", {{SettingName{"rate_limits", "shop"}, "10"}}};
  RateLimits limits{config, time};
  Usage usage;

  /// How many of 100 requests at one instant are admitted.
  int admitted_of_burst() {
    int admitted = 0;
    try {
      for (; admitted < 100; ++admitted) limits.admit("shop", usage);
    } catch (const Error& error) {
      CHECK(error.cause() == ErrorCause::rate_limit);
    }
    return admitted;
  }
};

TEST_CASE_METHOD(LimitedDatabase, "a database earns requests at its rate, and saves up one second's worth at most") {
  CHECK(admitted_of_burst() == 10);
  time.advance(99ms);
  CHECK(admitted_of_burst() == 0);
  time.advance(201ms);
  CHECK(admitted_of_burst() == 3);
  time.advance(1h);
  CHECK(admitted_of_burst() == 10);
}

TEST_CASE_METHOD(LimitedDatabase, "a changed rate limit applies to the next request") {
  CHECK(admitted_of_burst() == 10);
  limits.change_setting({"rate_limits", "shop"}, "40");
  time.advance(500ms);
  CHECK(admitted_of_burst() == 20);
  limits.change_setting({"rate_limits", "shop"}, std::nullopt);
  CHECK(admitted_of_burst() == 100);
}

}  // namespace
}  // namespace sectional
