#pragma once

#include <atomic>
#include <cstdint>

namespace sectional {

/// What this node's clients have asked of one database since the node opened it. Any thread may add to it.
struct DatabaseTraffic {
  std::atomic<std::uint64_t> requests = 0;
  /// The bodies of requests, and of answers before compression.
  std::atomic<std::uint64_t> bytes_in = 0;
  std::atomic<std::uint64_t> bytes_out = 0;
};

}  // namespace sectional
