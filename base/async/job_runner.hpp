#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

#include "base/time_source.hpp"

namespace sectional {

/// Jobs that compete for the same slots, such as all compactions. Both functions must be brief.
struct JobKind {
  /// How many may run at once.
  std::function<std::size_t()> slots = [] { return 1; };
  /// How long a job that takes turns may run while others wait.
  std::function<Clock::duration()> turn;
};

/// A stop request as the flag that RocksDB polls.
struct StopFlag {
  explicit StopFlag(const std::stop_token& stop) : on_stop(stop, [this] { is_set = true; }) {}

  std::atomic<bool> is_set = false;
  std::stop_callback<std::function<void()>> on_stop;
};

enum class JobId : std::uint64_t {};

/// Runs a node's background jobs, each on a thread of its own while it runs. Of the jobs that wait for a slot, the one
/// that has been due longest goes first. A job's owner saves its state and reports its progress. Any thread may call
/// the runner, and only `end_all` blocks.
class JobRunner {
 public:
  /// The time until a job is to run again, or nothing if it has ended.
  using Next = std::optional<Clock::duration>;
  /// One run of a job. It must not throw, and must return soon after a stop is requested.
  using Work = std::function<Next(const std::stop_token&)>;

  struct Options {
    Clock::duration delay;
    /// Whether the job is asked to stop once it has had its turn and another waits.
    bool takes_turns;
  };

  explicit JobRunner(const TimeSource& time) : time_(time) {}
  /// Every job must have ended.
  ~JobRunner();
  JobRunner(const JobRunner&) = delete;
  JobRunner& operator=(const JobRunner&) = delete;

  /// `kind` must outlive the job.
  JobId add(const JobKind& kind, Work work, Options options = {});
  /// Asks a job to stop if it runs, and otherwise makes it due now. Like `cancel`, it ignores a job that has ended.
  void restart(JobId id);
  /// Asks a job to stop, and never runs it again.
  void cancel(JobId id);
  /// Cancels all jobs of a kind, and waits until they have returned.
  void end_all(const JobKind& kind);

 private:
  struct Job {
    const JobKind* kind;
    Work work;
    bool takes_turns;
    /// When the job may start, or when it did.
    Clock::time_point since;
    bool is_running = false;
    bool has_ended = false;
    std::stop_source stop;
    /// That of the latest run, until the dispatcher has joined it.
    std::jthread thread;
  };

  void dispatch();
  /// Returns when to look again.
  Deadline start_due_jobs();
  void start(Job& job);
  void cancel(Job& job);

  const TimeSource& time_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<JobId, Job> jobs_;
  std::uint64_t last_id_ = 0;
  bool is_stopping_ = false;
  std::jthread dispatcher_{[this] { dispatch(); }};
};

}  // namespace sectional
