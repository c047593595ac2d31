#pragma once

#include "base/async/executor.hpp"

// Waits that hold no thread. Each resumes its awaiter on `home`, which must be the caller's executor.

namespace sectional {

Task<void> sleep_until(Executor& home, Deadline when);

/// Lets whatever else is ready on the executor run first.
Task<void> yield_to(Executor& home);

/// Work that calls its argument, on any thread, when it has ended.
using Startable = std::function<void(std::function<void()>)>;

/// Starts the work, and waits for its end or for `longest`, whichever comes first. The work goes on in either case.
Task<void> await_at_most(Executor& home, Clock::duration longest, const Startable& start);

}  // namespace sectional
