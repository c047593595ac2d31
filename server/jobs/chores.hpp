#pragma once

#include "base/async/job_runner.hpp"

namespace sectional {

/// Short jobs that a node repeats for as long as it runs. One that is slow holds up no other.
class Chores {
 public:
  explicit Chores(JobRunner& runner) : runner_(runner) {}
  ~Chores() { stop(); }

  /// Runs `work` after each `interval`. If it throws, that is logged at the debug level, and it is tried again.
  void add(Clock::duration interval, std::function<void()> work);
  /// Blocks until all have ended.
  void stop() { runner_.end_all(kind_); }

 private:
  JobRunner& runner_;
  const JobKind kind_{[] { return SIZE_MAX; }};
};

}  // namespace sectional
