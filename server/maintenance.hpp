#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "server/catalog.hpp"

namespace sectional {

/// Compacts shards on one background thread: those that were asked for, and from time to time all of them.
/// Any thread may call it.
class Maintenance {
 public:
  /// Shards `next` up to `end` of a database are still to be compacted.
  struct Job {
    std::shared_ptr<Database> database;
    std::size_t first = 0;
    std::size_t next = 0;
    std::size_t end = 0;
    /// In seconds since 1970.
    std::int64_t started = 0;
  };

  explicit Maintenance(const Catalog& catalog);
  /// Cuts the compaction in progress short.
  ~Maintenance();

  /// Asking again for what is waiting adds nothing.
  void compact(std::shared_ptr<Database> database, std::size_t first_shard, std::size_t end_shard);
  std::vector<Job> jobs() const;

 private:
  void work();
  void compact_shard(const Database& database, std::size_t shard, Compaction kind);

  const Catalog& catalog_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Job> jobs_;
  std::atomic<bool> stopping_ = false;
  std::jthread thread_;
};

}  // namespace sectional
