#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <variant>
#include <vector>

#include "base/budget.hpp"
#include "base/error.hpp"
#include "server/replicator/job_status.hpp"
#include "server/replicator/replication.hpp"

namespace sectional::replicator {

/// Runs replications, each on a thread of its own, and at most `replicator/max_jobs` at once. While others wait,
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

  struct Run {
    SharedJob job;
    Deadline started;
    std::stop_source stop;
    std::jthread thread;
    bool over = false;
  };

  // These need `mutex_` held.
  Job* find_unfinished(const std::string& id) const;
  Job& insert(const std::string& id, Spec spec);
  void remove(Job& job, const Result& result);
  Deadline start_due_jobs();
  void start(const SharedJob& job);
  void make_room(std::size_t waiting);
  void crash(Job& job, const Error& error, const std::optional<Progress>& progress);
  void stop_runs_of(const Job& job);

  void dispatch();
  void work(Run& run);
  void end(Job& job, const Result& result, const Outcome& outcome);
  void watch_rights(const std::stop_token& stop);
  void review_rights();

  const Environment& environment_;
  const TimeSource& time_ = environment_.time;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, SharedJob> jobs_;
  std::list<Run> runs_;
  bool stopping_ = false;
  std::jthread dispatcher_{[this] { dispatch(); }};
  std::jthread rights_watcher_{[this](const std::stop_token& stop) { watch_rights(stop); }};
};

}  // namespace sectional::replicator
