#pragma once

#include <map>
#include <mutex>

#include "base/async/job_runner.hpp"
#include "server/catalog/catalog.hpp"
#include "server/lifecycle/scrub.hpp"
#include "server/update/bulk_updater.hpp"

namespace sectional {

/// Deletes and erases partitions. The jobs are in the directory. One node removes a job's documents, and for an erasure
/// every node then scrubs its own files. Any thread may call it.
class PartitionDeleter {
 public:
  struct Outcome {
    /// How many live documents the partition had.
    std::uint64_t documents = 0;
    /// The id of the job that goes on, unless all has been done.
    std::optional<std::string> job;
  };
  struct Status {
    PartitionDeletion job;
    /// How many documents and tombstones this node has gone through since it took the job.
    std::uint64_t done = 0;
    /// Why its last step on this node failed, if it did.
    std::string error;
  };

  PartitionDeleter(const cluster::Context& context, Catalog& catalog, JobRunner& runner, BulkUpdater& updates)
      : context_(context), catalog_(catalog), runner_(runner), updates_(updates) {}

  /// Deletes a small partition at once, and otherwise adds a job. It blocks.
  Outcome remove(Database& database, const PartitionKey& partition, bool erases, Budget& budget);
  /// These partitions must stay closed until their jobs have ended.
  std::vector<std::string> keys_being_erased(const Database& database) const;
  /// The jobs that fall to this node.
  std::vector<Status> own_jobs() const;
  /// The names of the nodes that an erasure waits for.
  std::vector<std::string> nodes_yet_to_scrub(const PartitionDeletion& job) const;

  /// Starts and stops this node's work. Call it when the directory has changed.
  void follow();
  /// Blocks until this node's work has ended, and starts no more. Call it before the deleter ends.
  void stop();

 private:
  struct Running {
    JobId job;
    std::uint64_t done = 0;
    std::string error;
  };

  bool is_own(const PartitionDeletion& job) const;
  /// Whether this node has yet to scrub its files for the job.
  bool awaits_scrub(const PartitionDeletion& job) const;
  /// Whether every node that may have files has scrubbed them.
  bool is_scrubbed(const PartitionDeletion& job) const { return job.is_scrubbing && nodes_yet_to_scrub(job).empty(); }
  JobRunner::Next remove_documents(const PartitionDeletion& job, Sequence& reached, const std::stop_token& stop);
  JobRunner::Next scrub(const std::stop_token& stop);

  const cluster::Context& context_;
  Catalog& catalog_;
  JobRunner& runner_;
  BulkUpdater& updates_;
  const JobKind removals_{[] { return 2; }, [] { return std::chrono::seconds(1); }};
  const JobKind scrubs_;
  mutable std::mutex mutex_;
  /// By the jobs' ids.
  std::map<std::string, Running> running_;
  std::optional<Running> scrubbing_;
  bool is_stopped_ = false;
  /// Only the scrub uses it.
  LogEnds log_ends_;
};

}  // namespace sectional
