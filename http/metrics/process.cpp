#include "http/metrics/process.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace sectional::metrics {
namespace {

const auto kStarted = std::chrono::system_clock::now();

std::uint64_t count_entries(const char* folder) {
  std::error_code ignored;
  return static_cast<std::uint64_t>(std::distance(std::filesystem::directory_iterator(folder, ignored), {}));
}

std::chrono::microseconds duration_of(timeval time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

}  // namespace

ProcessReadings read_process() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return {.started = kStarted,
          .cpu_time = duration_of(usage.ru_utime) + duration_of(usage.ru_stime),
          .resident_bytes = resident_pages * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE)),
          .peak_resident_bytes = static_cast<std::uint64_t>(usage.ru_maxrss) * 1024,
          .threads = count_entries("/proc/self/task"),
          .context_switches = static_cast<std::uint64_t>(usage.ru_nvcsw + usage.ru_nivcsw),
          .open_descriptors = count_entries("/proc/self/fd"),
          .max_descriptors = descriptors.rlim_cur};
}

}  // namespace sectional::metrics
