#include "base/async/waits.hpp"

namespace sectional {
namespace {

std::function<void()> ending_of(const Pending<void>& wait) {
  return [deliver = wait.deliver()] { deliver.result_of([] {}); };
}

}  // namespace

Task<void> sleep_until(Executor& home, Deadline when) {
  Pending<void> woken(home);
  const auto timer = home.at(when, ending_of(woken));
  co_await woken;
}

Task<void> yield_to(Executor& home) {
  Pending<void> turn(home);
  ending_of(turn)();
  co_await turn;
}

Task<void> await_at_most(Executor& home, Clock::duration longest, const Startable& start) {
  Pending<void> ended(home);
  const auto timer = home.at(Clock::now() + longest, ending_of(ended));
  start(ending_of(ended));
  co_await ended;
}

}  // namespace sectional
