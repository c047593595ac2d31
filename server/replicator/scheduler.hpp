#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <variant>
#include <vector>

#include "base/async/job_runner.hpp"
#include "base/error.hpp"
#include "server/replicator/job_status.hpp"
#include "server/replicator/replication.hpp"

namespace sectional::replicator {

/// Keeps the replications, of which the job runner runs at most `replicator/max_jobs` at once. While others wait,
/// continuous ones take turns. A job that fails is tried again after a delay that doubles, unless it is a one-shot
/// from `_replicate`, or has lost the rights that it needs. Any thread may call it, and only `stop` blocks.
class Scheduler {
 public:
  /// The JSON that answers `_replicate`, or why there is none.
  using Result = std::variant<std::string, Error>;
  /// Called once, on any thread. It must be brief.
  using Waiter = std::function<void(const Result&)>;
  /// What a one-shot has done, or why a job will not be tried again.
  using Outcome = std::variant<Progress, Error>;
  /// Called on the job's thread when it has ended by itself, while it is still listed. It may block.
  using Completion = std::function<void(const Outcome&)>;

  explicit Scheduler(const Environment& environment);
  ~Scheduler();

  /// Adds a job for a request, or joins the job with the same id, and returns the id. A continuous job from a request
  /// that differs, as by an older password, is replaced. Throws `conflict` if the job is another user's.
  std::string add_request(Spec spec, Waiter waiter);
  /// Throws `not_found`, `unauthorized` for another user's job, and `conflict` for a document's.
  void cancel_request(const std::string& id, const UserContext& user);

  /// Returns the job's id. Throws `conflict` if there is such a job already, unless that is a continuous one from a
  /// request of the same user, which is replaced.
  std::string add_document(Spec spec, DocumentKey document, Completion completion);
  /// Ends the job that `add_document` would replace, because that document's job falls to another node.
  void make_way(const Spec& spec);
  /// Does nothing unless the job is that document's.
  void cancel_document(const std::string& id, const DocumentKey& document);

  /// In the order of their ids.
  std::vector<JobStatus> jobs() const;
  std::optional<JobStatus> job(const std::string& id) const;

  /// Ends every job, fails its waiters, and takes no more.
  void stop();

 private:
  struct Job;
  using SharedJob = std::shared_ptr<Job>;

  // These need `mutex_` held.
  Job* find_unfinished(const std::string& id) const;
  Job& insert(const std::string& id, Spec spec);
  void remove(Job& job, const Result& result);
  JobRunner::Next crash(Job& job, const Error& error, const std::optional<Progress>& progress);

  JobRunner::Next work(Job& job, const std::stop_token& stop);
  void end(Job& job, const Result& result, const Outcome& outcome);
  void review_rights();

  const Environment& environment_;
  const TimeSource& time_ = environment_.time;
  JobRunner& runner_ = environment_.runner;
  const JobKind replications_;
  const JobKind rights_reviews_;
  mutable std::mutex mutex_;
  std::map<std::string, SharedJob> jobs_;
  bool stopping_ = false;
};

}  // namespace sectional::replicator
