#pragma once

#include <cstdint>

// Each scenario runs once in its process, and throws `Violation`.

namespace sectional::simulation {

/// What a seed has been through.
struct Totals {
  std::uint64_t requests = 0;
  std::uint64_t faults = 0;
  std::uint64_t old_folders = 0;
  std::uint64_t reshardings = 0;
  std::uint64_t seconds = 0;
};

/// Puts a few nodes and their clients through random faults, lets them heal, and checks what the clients have seen and
/// what the replicas hold.
Totals run_faults();

/// Prints, as JSON, what a cluster of that size sends when it is idle, when a shard moves, and when a node is lost.
void measure_scale(unsigned nodes, unsigned databases);

}  // namespace sectional::simulation
