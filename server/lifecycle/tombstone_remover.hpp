#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/async/job_runner.hpp"
#include "server/catalog/database.hpp"

namespace sectional {

/// Removes the tombstones that have outlived `deleted_document_ttl` and that no checkpoint holds, in the shards that
/// this node leads. The databases take turns in one job, which exists only while there are any.
class TombstoneRemover {
 public:
  TombstoneRemover(JobRunner& runner, const TimeSource& time) : runner_(runner), time_(time) {}

  /// Blocks until the job has ended. Call it before the remover ends.
  void stop() { runner_.end_all(removals_); }
  /// Sets the databases that have a `deleted_document_ttl`. One thread calls it.
  void follow(std::vector<std::shared_ptr<Database>> databases);

 private:
  /// How far the passes over one shard's tombstones have got, as keys of their list by time.
  struct Pass {
    /// Where the pass that is under way goes on.
    std::string at;
    /// The first tombstone that it has found held. The next pass starts there.
    std::optional<std::string> first_held;
  };
  struct Progress {
    std::shared_ptr<const Policies> policies;
    Deadline next_turn;
    std::map<ShardId, Pass> shards;
  };
  class Turn;

  Clock::duration run(const std::stop_token& stop);

  JobRunner& runner_;
  const TimeSource& time_;
  const JobKind removals_;
  std::optional<JobId> job_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Database>> databases_;
  /// By the databases' uuids. Only the job uses it.
  std::map<std::string, Progress> progress_;
};

}  // namespace sectional
