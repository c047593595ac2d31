#pragma once

#include <rocksdb/db.h>

#include <atomic>
#include <span>

#include "base/budget.hpp"

namespace sectional {

/// Slows writers as far as compaction needs in order to keep up. The delay follows the backlog's average over some
/// seconds, and starts from nothing, so the rate settles instead of stopping and starting. Any thread may call it.
class WritePacer {
 public:
  /// It blocks for a time in proportion to `bytes`.
  void wait_for_turn(rocksdb::DB& db, std::span<rocksdb::ColumnFamilyHandle* const> families, std::size_t bytes);

 private:
  std::atomic<Clock::time_point> last_look_ = Clock::now();
  /// 0 for no backlog to speak of, and 1 for the most that is wanted.
  std::atomic<double> pressure_ = 0;
};

}  // namespace sectional
