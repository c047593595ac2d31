#pragma once

#include <atomic>
#include <cstddef>

namespace sectional {

/// The calling thread's number, from 0 in the order of first calls. It picks a thread's stripe of a striped structure.
inline std::size_t thread_number() {
  static std::atomic<std::size_t> threads = 0;
  thread_local const auto number = threads++;
  return number;
}

}  // namespace sectional
