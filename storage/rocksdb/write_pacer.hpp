#pragma once

#include <rocksdb/db.h>

#include <atomic>
#include <span>

#include "base/budget.hpp"

namespace sectional {

/// Slows writers just enough for compaction to keep up. The delay follows the backlog's average over some seconds, and
/// grows from zero, so the rate settles. RocksDB's own stalls stop and start writes in steps. Any thread may call it.
class WritePacer {
 public:
  /// Sleeps for a time that is proportional to `bytes` and grows with the backlog.
  void wait_for_turn(rocksdb::DB& db, std::span<rocksdb::ColumnFamilyHandle* const> families, std::size_t bytes);

 private:
  std::atomic<Clock::time_point> last_look_ = Clock::now();
  /// The averaged backlog: 0 if it is negligible, and 1 at the most that is tolerated.
  std::atomic<double> pressure_ = 0;
};

}  // namespace sectional
