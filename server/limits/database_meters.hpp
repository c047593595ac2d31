#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "base/time_source.hpp"

namespace sectional {

/// What this node knows of one database for its metrics. Any thread may use it.
struct DatabaseMeters {
  /// Of the shards that this node leads, so that the nodes' figures add up to the database's.
  struct Size {
    std::uint64_t documents = 0;
    std::uint64_t bytes = 0;
  };

  /// A size, and the state in which it was read. While that state lasts, the shards need not be asked again.
  struct SizeReading {
    Size size;
    std::uint64_t requests = 0;
    std::uint64_t sequence = 0;
    std::weak_ptr<const void> routes;
    Clock::time_point time;
  };

  /// What this node's clients have asked since the node opened the database. Bytes are of bodies, before compression.
  std::atomic<std::uint64_t> requests = 0;
  std::atomic<std::uint64_t> bytes_in = 0;
  std::atomic<std::uint64_t> bytes_out = 0;

  std::mutex reading_mutex;
  SizeReading last_reading;
};

}  // namespace sectional
