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
/// A job is saved after each shard, and goes on after a restart. Any thread may call it.
class Maintenance {
 public:
  /// It names hashes and not shards, so it holds whatever resharding does meanwhile.
  struct Job {
    std::string id;
    std::shared_ptr<Database> database;
    HashRange range;
    /// The first hash whose shard is still to be compacted.
    std::uint32_t next = 0;
    /// In seconds since 1970, or 0 while it waits.
    std::int64_t started = 0;
  };

  Maintenance(const Catalog& catalog, CatalogStore& store);
  /// Cuts the compaction in progress short.
  ~Maintenance();

  /// Asking again for what is waiting adds nothing. It blocks.
  void compact(std::shared_ptr<Database> database, HashRange range);
  std::vector<Job> jobs() const;

 private:
  void work();
  void step(std::unique_lock<std::mutex>& lock);
  void compact_shard(const Database& database, Shard& shard, Compaction kind);

  const Catalog& catalog_;
  CatalogStore& store_;
  std::mutex adding_mutex_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Job> jobs_;
  std::atomic<bool> stopping_ = false;
  std::jthread thread_;
};

}  // namespace sectional
