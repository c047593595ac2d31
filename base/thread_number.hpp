#pragma once

#include <atomic>
#include <cstddef>

namespace sectional {

/// Counts from 0 in the order in which threads first ask. It spreads them over copies of something.
inline std::size_t thread_number() {
  static std::atomic<std::size_t> threads = 0;
  thread_local const auto number = threads++;
  return number;
}

}  // namespace sectional
