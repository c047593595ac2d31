#include "base/async/job_runner.hpp"

#include <algorithm>
#include <system_error>
#include <vector>

namespace sectional {
namespace {

/// While jobs wait for a slot or a thread, how often to see whether a turn is over or a limit has changed.
constexpr std::chrono::seconds kReviewInterval{1};
constexpr std::chrono::hours kLongestSleep{1};

}  // namespace

JobRunner::~JobRunner() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  changed_.notify_all();
}

JobId JobRunner::add(const JobKind& kind, Work work, Options options) {
  const std::lock_guard lock(mutex_);
  const JobId id{++last_id_};
  jobs_.emplace(id, Job{&kind, std::move(work), options.takes_turns, time_.now() + options.delay});
  changed_.notify_all();
  return id;
}

void JobRunner::restart(JobId id) {
  const std::lock_guard lock(mutex_);
  const auto found = jobs_.find(id);
  if (found == jobs_.end()) return;
  auto& job = found->second;
  job.is_running ? void(job.stop.request_stop()) : void(job.since = std::min(job.since, time_.now()));
  changed_.notify_all();
}

void JobRunner::cancel(Job& job) {
  job.has_ended = true;
  job.stop.request_stop();
  changed_.notify_all();
}

void JobRunner::cancel(JobId id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = jobs_.find(id); found != jobs_.end()) cancel(found->second);
}

void JobRunner::end_all(const JobKind& kind) {
  std::unique_lock lock(mutex_);
  for (auto& [id, job] : jobs_) {
    if (job.kind == &kind) cancel(job);
  }
  changed_.wait(lock,
                [&] { return std::ranges::none_of(jobs_, [&](const auto& job) { return job.second.kind == &kind; }); });
}

void JobRunner::dispatch() {
  for (std::unique_lock lock(mutex_); !is_stopping_; changed_.wait_for(lock, start_due_jobs() - time_.now())) {
    // A run that is over has released the lock for good, so joining its thread here cannot wait for long.
    for (auto& [id, job] : jobs_) {
      if (!job.is_running) job.thread = {};
    }
    const auto is_gone = [](const auto& job) { return job.second.has_ended && !job.second.is_running; };
    if (std::erase_if(jobs_, is_gone) > 0) changed_.notify_all();
  }
}

Deadline JobRunner::start_due_jobs() {
  const auto now = time_.now();
  auto next = now + kLongestSleep;
  std::map<const JobKind*, std::size_t> running;
  std::vector<Job*> by_age;
  for (auto& [id, job] : jobs_) {
    running[job.kind] += job.is_running ? 1 : 0;
    job.since <= now ? by_age.push_back(&job) : void(next = std::min(next, job.since));
  }
  std::ranges::stable_sort(by_age, {}, &Job::since);

  std::map<const JobKind*, std::size_t> waiting;
  for (auto* job : by_age) {
    if (job->is_running) continue;
    if (running[job->kind]++ < job->kind->slots()) start(*job);
    if (job->is_running) continue;
    ++waiting[job->kind];
    next = std::min(next, now + kReviewInterval);
  }
  // The jobs that have run longest make room.
  for (auto* job : by_age) {
    if (!job->is_running || waiting[job->kind] == 0) continue;
    if (job->takes_turns && now - job->since >= job->kind->turn()) job->stop.request_stop();
    if (job->stop.stop_requested()) --waiting[job->kind];
  }
  return next;
}

void JobRunner::start(Job& job) {
  job.stop = {};
  try {
    job.thread = std::jthread([this, &job, stop = job.stop.get_token()] {
      const auto next = job.work(stop);
      const std::lock_guard lock(mutex_);
      job.is_running = false;
      job.has_ended = job.has_ended || !next;
      job.since = time_.now() + next.value_or(Clock::duration());
      changed_.notify_all();
    });
  } catch (const std::system_error&) {
    // The system has no thread to spare, so the job goes on waiting.
    return;
  }
  job.is_running = true;
  job.since = time_.now();
}

}  // namespace sectional
