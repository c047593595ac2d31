#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "base/async/job_runner.hpp"
#include "server/catalog/catalog.hpp"

namespace sectional {

/// Compacts this node's replicas, one job at a time: those that were asked for, and from time to time all of them.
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
  };

  Compactor(const Catalog& catalog, CatalogStore& store, JobRunner& runner);
  /// Cuts the compaction in progress short.
  ~Compactor() { runner_.end_all(compactions_); }

  /// Saves and queues a job, unless one that has not started covers the range already. It blocks.
  void compact(std::shared_ptr<Database> database, HashRange range);
  std::vector<Job> jobs() const;

 private:
  /// `mutex_` must be held.
  void queue(Job job);
  /// Compacts the job's shards until it is done, and returns false if it has to wait.
  bool work(Job& job, const std::stop_token& stop);
  void sweep_all(const std::stop_token& stop) const;

  const Catalog& catalog_;
  CatalogStore& store_;
  JobRunner& runner_;
  const JobKind compactions_;
  std::mutex adding_mutex_;
  /// Only a job's own run changes or removes it.
  mutable std::mutex mutex_;
  std::list<Job> jobs_;
};

}  // namespace sectional
