#include "server/jobs/chores.hpp"

#include <spdlog/spdlog.h>

namespace sectional {

void Chores::add(Clock::duration interval, std::function<void()> work) {
  const auto run = [interval, work = std::move(work)](const std::stop_token& /*stop*/) {
    try {
      work();
    } catch (const std::exception& error) {
      spdlog::debug("a chore has failed: {}", error.what());
    }
    return JobRunner::Next(interval);
  };
  runner_.add(kind_, run, {interval, false});
}

}  // namespace sectional
