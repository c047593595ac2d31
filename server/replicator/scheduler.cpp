#include "server/replicator/scheduler.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/async/stop.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "config/config.hpp"
#include "server/rights/security.hpp"

namespace sectional::replicator {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostEvents = 20;
constexpr std::size_t kMostJobs = 10'000;
/// A run that has lasted this long, or has made a checkpoint, clears its job's failures.
constexpr auto kHealthyAfter = 2min;
/// How often to look for idle jobs whose rights have changed. One that is busy finds out before its next request.
constexpr auto kRightsInterval = 1s;

Error conflict(const std::string& reason) {
  return {ErrorKind::conflict, "conflict", reason};
}

std::string describe_origin(const JobStatus& status) {
  if (!status.document) return "a request to `_replicate`";
  return "document `" + excerpt(status.document->id) + "` of `" + status.document->database + "`";
}

bool may_control(const JobStatus& status, const UserContext& user) {
  return status.user == user.name || is_server_admin(user);
}

Error cancelled() {
  return Error::internal("cancelled", "The replication was cancelled.");
}

std::string describe(const Error& error) {
  return excerpt(error.name() + ": " + error.reason(), 2000);
}

}  // namespace

/// The lock guards all but `time`, `spec` and `completion`, which never change.
struct Scheduler::Job {
  const TimeSource& time;
  Spec spec;
  JobStatus status;
  Completion completion;
  std::vector<Waiter> waiters;
  JobId handle{};
  /// Whether the job will never run again.
  bool finished = false;
  /// The user's roles in the job's latest run.
  std::optional<std::vector<std::string>> roles;

  void note(JobState state, std::string event, std::string reason = {}) {
    status.state = state;
    status.last_updated = time.seconds_since_1970();
    status.history.push_front({std::move(event), status.last_updated, std::move(reason)});
    if (status.history.size() > kMostEvents) status.history.pop_back();
  }

  /// Nobody waits for a continuous job from `_replicate` and no document stores it, so a later request or document for
  /// the same replication may replace it.
  bool is_replaceable() const { return status.continuous && !status.document; }

  void finish(const Result& result) {
    finished = true;
    for (const auto& waiter : std::exchange(waiters, {})) waiter(result);
  }
};

Scheduler::Scheduler(const Environment& environment)
    : environment_(environment),
      replications_{[&settings = environment.config.settings()] { return settings.max_replication_jobs(); },
                    [&settings = environment.config.settings()] {
                      return std::chrono::milliseconds(settings.replication_turn_ms());
                    }} {
  const auto review = [this](const std::stop_token& /*stop*/) {
    review_rights();
    return kRightsInterval;
  };
  runner_.add(rights_reviews_, review, {kRightsInterval, false});
}

Scheduler::~Scheduler() {
  stop();
}

void Scheduler::stop() {
  runner_.end_all(rights_reviews_);
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    while (!jobs_.empty()) remove(*jobs_.begin()->second, Error::stopping());
  }
  runner_.end_all(replications_);
}

std::string Scheduler::add_request(Spec spec, Waiter waiter) {
  auto id = spec.job_id(environment_.node_uuid);
  const std::lock_guard lock(mutex_);
  auto* job = find_unfinished(id);
  if (job != nullptr && !may_control(job->status, spec.user)) throw conflict("Another user runs this replication.");
  if (job != nullptr && job->is_replaceable() && job->spec.request_digest != spec.request_digest) {
    remove(*std::exchange(job, nullptr), cancelled());
  }
  if (job == nullptr && jobs_.size() >= kMostJobs) throw Error::overloaded();
  if (job == nullptr) job = &insert(id, std::move(spec));
  if (waiter) job->waiters.push_back(std::move(waiter));
  return id;
}

void Scheduler::cancel_request(const std::string& id, const UserContext& user) {
  const std::lock_guard lock(mutex_);
  auto* job = find_unfinished(id);
  if (job == nullptr) throw Error::not_found("There is no such replication.");
  if (!may_control(job->status, user)) {
    throw Error::unauthorized("Another user runs this replication.");
  }
  if (job->status.document) throw conflict("To stop this replication, delete " + describe_origin(job->status) + ".");
  remove(*job, cancelled());
}

std::string Scheduler::add_document(Spec spec, DocumentKey document, Completion completion) {
  auto id = spec.job_id(environment_.node_uuid);
  const std::lock_guard lock(mutex_);
  if (auto* same = find_unfinished(id)) {
    if (!same->is_replaceable() || !may_control(same->status, spec.user)) {
      throw conflict("Replication `" + id + "` runs already, for " + describe_origin(same->status) + ".");
    }
    remove(*same, cancelled());
  }
  auto& job = insert(id, std::move(spec));
  job.status.document = std::move(document);
  job.completion = std::move(completion);
  return id;
}

void Scheduler::make_way(const Spec& spec) {
  const auto id = spec.job_id(environment_.node_uuid);
  const std::lock_guard lock(mutex_);
  auto* same = find_unfinished(id);
  if (same != nullptr && same->is_replaceable() && may_control(same->status, spec.user)) remove(*same, cancelled());
}

void Scheduler::cancel_document(const std::string& id, const DocumentKey& document) {
  const std::lock_guard lock(mutex_);
  const auto found = jobs_.find(id);
  if (found != jobs_.end() && found->second->status.document == document) remove(*found->second, cancelled());
}

std::vector<JobStatus> Scheduler::jobs() const {
  const std::lock_guard lock(mutex_);
  std::vector<JobStatus> all;
  all.reserve(jobs_.size());
  for (const auto& [id, job] : jobs_) all.push_back(job->status);
  return all;
}

std::optional<JobStatus> Scheduler::job(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? std::nullopt : std::optional(found->second->status);
}

Scheduler::Job* Scheduler::find_unfinished(const std::string& id) const {
  const auto found = jobs_.find(id);
  return found == jobs_.end() || found->second->finished ? nullptr : found->second.get();
}

Scheduler::Job& Scheduler::insert(const std::string& id, Spec spec) {
  if (stopping_) throw Error::stopping();
  JobStatus status{id, std::nullopt, spec.user.name, spec.source.label, spec.target.label, spec.continuous};
  status.start_time = time_.seconds_since_1970();
  const auto job = jobs_[id] = std::make_shared<Job>(Job{time_, std::move(spec), std::move(status)});
  job->note(JobState::pending, "added");
  job->handle = runner_.add(replications_, [this, job](const std::stop_token& stop) { return work(*job, stop); },
                            {.takes_turns = job->spec.continuous});
  return *job;
}

void Scheduler::remove(Job& job, const Result& result) {
  job.finish(result);
  runner_.cancel(job.handle);
  const auto listed = jobs_.find(job.status.id);
  if (listed != jobs_.end() && listed->second.get() == &job) jobs_.erase(listed);
}

JobRunner::Next Scheduler::work(Job& job, const std::stop_token& stop) {
  const auto started = time_.now();
  {
    const std::lock_guard lock(mutex_);
    job.note(JobState::running, "started");
    job.status.info.clear();
  }
  std::optional<Progress> latest;
  const auto report = [&](const Progress& progress) {
    const bool checkpointed = latest && latest->checkpointed_seq != progress.checkpointed_seq;
    latest = progress;
    const std::lock_guard lock(mutex_);
    job.status.info = json_object([&](JsonWriter& json) { progress.put_members(json); });
    job.status.last_updated = time_.seconds_since_1970();
    if (checkpointed || time_.now() - started >= kHealthyAfter) job.status.error_count = 0;
  };
  spdlog::debug("replication {} starts, from {} to {}", job.status.id, job.spec.source.label, job.spec.target.label);
  bool has_lost_roles = false;
  try {
    const auto user = current_user(job.spec, environment_.logins, environment_.config.settings());
    has_lost_roles = user.roles != job.spec.user.roles;
    {
      const std::lock_guard lock(mutex_);
      job.roles = user.roles;
    }
    const auto answer = replicate(job.spec, user, environment_, stop, report);
    end(job, answer, latest.value());
  } catch (const Stopped&) {
    const std::lock_guard lock(mutex_);
    job.note(JobState::pending, "stopped");
    return Clock::duration();
  } catch (const std::exception& thrown) {
    const auto error = as_error(thrown);
    spdlog::warn("replication {} from {} to {} failed: {}", job.status.id, job.spec.source.label, job.spec.target.label,
                 describe(error));
    const bool is_denied = error.kind() == ErrorKind::forbidden || error.kind() == ErrorKind::unauthorized;
    if (dynamic_cast<const RightsLost*>(&thrown) != nullptr || (has_lost_roles && is_denied)) {
      end(job, error, error);
    } else {
      const std::lock_guard lock(mutex_);
      return crash(job, error, latest);
    }
  }
  return std::nullopt;
}

void Scheduler::end(Job& job, const Result& result, const Outcome& outcome) {
  std::unique_lock lock(mutex_);
  if (job.finished) return;
  job.finish(result);
  if (job.completion) {
    lock.unlock();
    job.completion(outcome);
    lock.lock();
  }
  remove(job, result);
}

/// Restarts at once each job whose rights have changed. The job's own thread then decides whether it goes on.
void Scheduler::review_rights() {
  std::vector<std::pair<SharedJob, std::vector<std::string>>> started;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, job] : jobs_) {
      if (job->roles && job->status.state != JobState::pending) started.emplace_back(job, *job->roles);
    }
  }
  std::map<std::string, std::shared_ptr<const Account>, std::less<>> accounts;
  auto logins = environment_.logins;
  logins.find_account = [&](std::string_view name) {
    auto known = accounts.find(name);
    if (known == accounts.end()) known = accounts.emplace(name, environment_.logins.find_account(name)).first;
    return known->second;
  };
  for (const auto& [job, roles] : started) {
    try {
      if (current_user(job->spec, logins, environment_.config.settings()).roles == roles) continue;
    } catch (const RightsLost& lost) {
      spdlog::debug("replication {} is to end: {}", job->status.id, lost.reason());
    } catch (const std::exception& error) {
      spdlog::debug("cannot review the rights of replications: {}", error.what());
      return;
    }
    runner_.restart(job->handle);
  }
}

JobRunner::Next Scheduler::crash(Job& job, const Error& error, const std::optional<Progress>& progress) {
  auto& status = job.status;
  if (!job.finished && !status.document && !status.continuous) remove(job, error);
  if (job.finished) return std::nullopt;

  for (const auto& waiter : std::exchange(job.waiters, {})) waiter(error);
  const auto& settings = environment_.config.settings();
  const auto doubled = settings.min_replication_backoff_ms() << std::min<std::uint64_t>(status.error_count++, 24);
  const auto reason = describe(error);
  status.info = json_object([&](JsonWriter& json) {
    json.member("error", reason);
    if (progress && progress->total_write_failures() > 0) progress->put_failures(json);
  });
  job.note(JobState::crashing, "crashed", reason);
  return std::chrono::milliseconds(std::min(doubled, settings.max_replication_backoff_ms()));
}

}  // namespace sectional::replicator
