#pragma once

#include <chrono>
#include <cstdint>

namespace sectional::metrics {

/// This process's resource usage as the kernel reports it, excluding the sandbox's child processes.
struct ProcessReadings {
  std::chrono::system_clock::time_point started;
  std::chrono::duration<double> cpu_time{};
  std::uint64_t resident_bytes = 0;
  std::uint64_t peak_resident_bytes = 0;
  std::uint64_t threads = 0;
  std::uint64_t context_switches = 0;
  std::uint64_t open_descriptors = 0;
  std::uint64_t max_descriptors = 0;
};

/// Reads `/proc`, so it blocks.
ProcessReadings read_process();

}  // namespace sectional::metrics
