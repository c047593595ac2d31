#pragma once

#include <map>
#include <mutex>

#include "base/async/job_runner.hpp"
#include "server/catalog/catalog.hpp"
#include "server/replication_spec/job_rights.hpp"
#include "server/update/bulk_update.hpp"

namespace sectional {

/// Runs bulk updates. A job's record is in the directory, and one node works on it. Any thread may call it.
class BulkUpdater {
 public:
  struct Status {
    BulkUpdate job;
    /// Why its last step failed, if it did.
    std::string fault;
  };

  BulkUpdater(const cluster::Context& context, Catalog& catalog, JobRunner& runner, replicator::Logins logins)
      : context_(context), catalog_(catalog), runner_(runner), logins_(std::move(logins)) {}
  ~BulkUpdater() { stop(); }

  /// Starts an update, and returns it as it is after a moment. If it has not ended by then, it goes on as a job.
  /// `request` is a body that `parse_bulk_update` has accepted. It blocks.
  BulkUpdate start(Database& database, const Author& author, std::string request, Budget& budget);
  /// The job of that id, if it is of the database, and of the partition if one is given. Throws `not_found`.
  BulkUpdate job(const Database& database, const Scope& scope, const std::string& id) const;
  /// Ends a job after the batch that it is changing. It blocks.
  void cancel(const std::string& id);
  /// Removes what the jobs' records say of a partition that is being erased. It blocks.
  void forget_partition(const Database& database, const PartitionKey& partition);
  /// The running jobs that fall to this node.
  std::vector<Status> own_jobs() const;

  /// Starts and stops this node's work. Call it when the directory has changed.
  void follow();
  /// Blocks until this node's work has ended, and starts no more.
  void stop();

 private:
  struct Running {
    JobId job;
    std::string fault;
  };

  bool is_own(const BulkUpdate& job) const;
  bool is_expired(const BulkUpdate& job) const;
  void add_job(const BulkUpdate& job);
  /// The job's author with the rights that they have now. Throws `RightsLost` if those no longer suffice.
  Author current_author(const BulkUpdate& job, const Database& database) const;
  /// Changes the job's batch, and finds and saves the next. Returns false once the job has ended.
  bool advance(BulkUpdate& job);
  JobRunner::Next work(BulkUpdate& job, const std::stop_token& stop);

  const cluster::Context& context_;
  Catalog& catalog_;
  JobRunner& runner_;
  const replicator::Logins logins_;
  const JobKind updates_{[] { return 2; }, [] { return std::chrono::seconds(1); }};
  mutable std::mutex mutex_;
  /// By the jobs' ids.
  std::map<std::string, Running> running_;
  bool is_stopped_ = false;
};

}  // namespace sectional
