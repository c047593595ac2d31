#include "base/async/job_runner.hpp"

#include <catch2/catch.hpp>

#include <future>

#include "tests/support/manual_time.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

void wait_for_stop(const std::stop_token& stop) {
  std::promise<void> stopped;
  const std::stop_callback on_stop(stop, [&] { stopped.set_value(); });
  stopped.get_future().wait();
}

TEST_CASE("jobs of one kind take their slot in order, and hold up no other kind") {
  const ManualTime time;
  JobRunner runner(time);
  const JobKind slow;
  const JobKind other;
  std::vector<int> order;
  std::promise<void> started;
  std::promise<void> passed;
  std::promise<void> done;
  const auto first = runner.add(slow, [&](const std::stop_token& stop) {
    started.set_value();
    wait_for_stop(stop);
    order.push_back(1);
    return Clock::duration();
  });
  started.get_future().wait();
  const auto note = [&](int number) {
    return runner.add(slow, [&, number](const std::stop_token& /*stop*/) {
      order.push_back(number);
      if (number == 4) done.set_value();
      return std::nullopt;
    });
  };
  note(2);
  runner.cancel(note(3));
  note(4);
  runner.add(other, [&](const std::stop_token& /*stop*/) {
    passed.set_value();
    return std::nullopt;
  });
  passed.get_future().wait();
  CHECK(order.empty());

  runner.cancel(first);
  done.get_future().wait();
  runner.end_all(slow);
  runner.end_all(other);
  CHECK(order == std::vector{1, 2, 4});
}

TEST_CASE("a job that has had its turn makes room, and a restart cuts a delay short") {
  ManualTime time;
  JobRunner runner(time);
  const JobKind kind{.turn = [] { return 1min; }};
  std::promise<void> started;
  std::promise<void> rival_ran;
  std::promise<void> resumed;
  int runs = 0;
  const auto endless = [&](const std::stop_token& stop) {
    (++runs == 1 ? started : resumed).set_value();
    wait_for_stop(stop);
    return 1h;
  };
  const auto first = runner.add(kind, endless, {.takes_turns = true});
  started.get_future().wait();
  time.advance(1min);
  runner.add(kind, [&](const std::stop_token& /*stop*/) {
    rival_ran.set_value();
    return std::nullopt;
  });
  rival_ran.get_future().wait();
  CHECK(runs == 1);

  runner.restart(first);
  resumed.get_future().wait();
  runner.end_all(kind);
  CHECK(runs == 2);
}

}  // namespace

}  // namespace sectional
