#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "server/catalog/catalog.hpp"

namespace sectional {

/// Compacts shards on one background thread: those that were asked for, and from time to time all of them.
/// A job is saved after each shard, and goes on after a restart. It ends only when every shard is done: one that fails
/// is tried again, and a database that is being resharded is waited for. Any thread may call it.
class Compactor {
 public:
  /// A job names hashes and not shards, so it stays valid whatever resharding does meanwhile.
  struct Job {
    std::string id;
    std::shared_ptr<Database> database;
    HashRange range;
    /// The first hash whose shard is still to be compacted.
    std::uint32_t next = 0;
    /// When the job started, in seconds since 1970, or 0 while it waits.
    std::int64_t started = 0;
    /// Why its last try at a shard failed, if it did.
    std::string error;
    /// The job is not tried before this time.
    Deadline due;
    Clock::duration retry_delay{};
  };

  Compactor(const Catalog& catalog, CatalogStore& store);
  /// Cuts the compaction in progress short.
  ~Compactor();

  /// Saves and queues a job, unless one that has not started covers the range already. It blocks.
  void compact(std::shared_ptr<Database> database, HashRange range);
  std::vector<Job> jobs() const;

 private:
  void work();
  void step(std::list<Job>::iterator job, std::unique_lock<std::mutex>& lock);
  /// Compacts the job's next shard. Gives its last hash, or nothing if resharding was in the way.
  std::optional<std::uint32_t> compact_next(const Job& job);
  void sweep_all();

  const Catalog& catalog_;
  CatalogStore& store_;
  std::mutex adding_mutex_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::list<Job> jobs_;
  std::atomic<bool> stopping_ = false;
  std::jthread thread_;
};

}  // namespace sectional
