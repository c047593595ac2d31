#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace sectional {

/// Unwinds a job that was asked to stop. It is not a `std::exception`, so that no error handler swallows it.
struct Stopped {};

/// Sleeps for `time`. Throws `Stopped` as soon as a stop is requested.
inline void pause(const std::stop_token& stop, std::chrono::milliseconds time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  if (stop.stop_requested()) throw Stopped{};
}

}  // namespace sectional
