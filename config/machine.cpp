#include "config/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

namespace sectional {
namespace {

namespace fs = std::filesystem;

/// The folders of this process's control group and of those above it, each of which may set a limit.
std::vector<fs::path> control_groups(const fs::path& root) {
  std::vector<fs::path> groups{root / "sys/fs/cgroup"};
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const auto& name : fs::path(line.substr(4))) groups.push_back(groups.back() / name);
  }
  return groups;
}

}  // namespace

// In a control group without a limit, the limit's file is missing, or holds `max` or -1.

std::uint64_t usable_memory(const fs::path& root) {
  auto bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const auto& group : control_groups(root)) {
    for (const auto* file : {"memory.max", "memory/memory.limit_in_bytes"}) {
      if (long limit = 0; std::ifstream(group / file) >> limit && limit > 0) bytes = std::min(bytes, limit);
    }
  }
  return static_cast<std::uint64_t>(bytes);
}

unsigned usable_cores(const fs::path& root) {
  cpu_set_t allowed;
  long cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
  for (const auto& group : control_groups(root)) {
    long quota = 0;
    long period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
      std::ifstream(group / "cpu/cpu.cfs_quota_us") >> quota;
      std::ifstream(group / "cpu/cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  }
  return static_cast<unsigned>(cores);
}

}  // namespace sectional
