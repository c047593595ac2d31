#include "server/jobs/compactor.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"

namespace sectional {
namespace {

constexpr std::chrono::hours kSweepInterval{1};
constexpr Clock::duration kFirstRetryDelay = std::chrono::milliseconds(200);
constexpr Clock::duration kLongestRetryDelay = std::chrono::seconds(30);
constexpr std::string_view kJobPrefix = "compact/";

std::string key_of(const Compactor::Job& job) {
  return std::string(kJobPrefix) + job.id;
}

SavedJob saved(const Compactor::Job& job, std::uint32_t next) {
  SavedJob form{key_of(job)};
  JsonWriter json(form.json);
  json.begin_object().member("db", job.database->name()).member("uuid", job.database->uuid());
  json.member("range", job.range.text()).member("next", next).end_object();
  return form;
}

std::list<Compactor::Job> load_jobs(const Catalog& catalog, CatalogStore& store) {
  std::list<Compactor::Job> jobs;
  for (const auto& form : store.jobs(std::string(kJobPrefix))) {
    const JsonView json(form.json);
    auto database = catalog.find(json["db"].as_string());
    if (!database || !json["uuid"].equals(database->uuid())) {
      store.erase_job(form.key);
      continue;
    }
    jobs.push_back({form.key.substr(kJobPrefix.size()), std::move(database),
                    HashRange::parse(json["range"].as_string()).value(),
                    static_cast<std::uint32_t>(json["next"].as_integer().value())});
  }
  return jobs;
}

}  // namespace

Compactor::Compactor(const Catalog& catalog, CatalogStore& store)
    : catalog_(catalog), store_(store), jobs_(load_jobs(catalog, store)), thread_([this] { work(); }) {}

Compactor::~Compactor() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  wake_.notify_one();
}

void Compactor::compact(std::shared_ptr<Database> database, HashRange range) {
  const std::lock_guard adding(adding_mutex_);
  const auto covers = [&](const Job& job) {
    return job.database == database && job.started == 0 && job.next <= range.first && job.range.last >= range.last;
  };
  if (std::ranges::any_of(jobs(), covers)) return;
  Job job{sequential_uuid(), std::move(database), range, range.first};
  store_.save_job(saved(job, job.next));
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  wake_.notify_one();
}

std::vector<Compactor::Job> Compactor::jobs() const {
  const std::lock_guard lock(mutex_);
  return {jobs_.begin(), jobs_.end()};
}

std::optional<std::uint32_t> Compactor::compact_next(const Job& job) {
  const auto& database = *job.database;
  const auto layout = database.layout();
  // New shards start from a snapshot, which may be from before the compaction.
  const auto is_disturbed = [&] { return database.is_resharding() || database.layout() != layout; };
  if (is_disturbed()) return std::nullopt;
  const auto number = layout->number_of(job.next);
  layout->shards[number]->compact({database.limits().revisions}, stopping_);
  return is_disturbed() || stopping_ ? std::nullopt : std::optional(layout->places[number].range.last);
}

void Compactor::step(std::list<Job>::iterator job, std::unique_lock<std::mutex>& lock) {
  // Only this thread changes or removes a job.
  if (job->started == 0 && !job->database->is_resharding()) job->started = std::time(nullptr);
  lock.unlock();
  std::optional<std::uint32_t> reached;
  std::string error;
  try {
    const auto done = job->database->is_deleted() ? job->range.last : compact_next(*job);
    if (done) *done >= job->range.last ? store_.erase_job(key_of(*job)) : store_.save_job(saved(*job, *done + 1));
    reached = done;
  } catch (const std::exception& thrown) {
    error = thrown.what();
    if (error != job->error) spdlog::error("cannot compact {} yet: {}", job->database->name(), error);
  }
  lock.lock();
  if (reached >= job->range.last) return void(jobs_.erase(job));
  if (reached) job->next = *reached + 1;
  job->retry_delay =
      error.empty() ? kFirstRetryDelay : std::clamp(2 * job->retry_delay, kFirstRetryDelay, kLongestRetryDelay);
  job->due = reached ? Deadline() : Clock::now() + job->retry_delay;
  job->error = std::move(error);
}

void Compactor::sweep_all() {
  for (const auto& database : catalog_.list()) {
    for (const auto& shard : database->shards()) {
      try {
        if (!stopping_ && !database->is_deleted()) shard->compact({}, stopping_);
      } catch (const std::exception& error) {
        spdlog::error("cannot compact {}: {}", database->name(), error.what());
      }
    }
  }
}

void Compactor::work() {
  std::unique_lock lock(mutex_);
  for (auto next_sweep = Clock::now() + kSweepInterval; !stopping_;) {
    const auto next = std::ranges::min_element(jobs_, {}, &Job::due);
    const auto due = next != jobs_.end() ? next->due : Deadline::max();
    if (Clock::now() >= due) {
      step(next, lock);
    } else if (Clock::now() < next_sweep) {
      wake_.wait_until(lock, std::min(due, next_sweep));
    } else {
      lock.unlock();
      sweep_all();
      lock.lock();
      next_sweep = Clock::now() + kSweepInterval;
    }
  }
}

}  // namespace sectional
