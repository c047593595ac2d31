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

Compactor::Compactor(const Catalog& catalog, CatalogStore& store, JobRunner& runner)
    : catalog_(catalog), store_(store), runner_(runner) {
  const std::lock_guard lock(mutex_);
  for (auto& job : load_jobs(catalog, store)) queue(std::move(job));
  const auto sweep = [this](const std::stop_token& stop) {
    sweep_all(stop);
    return kSweepInterval;
  };
  runner.add(compactions_, sweep, {kSweepInterval, false});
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
  queue(std::move(job));
}

std::vector<Compactor::Job> Compactor::jobs() const {
  const std::lock_guard lock(mutex_);
  return {jobs_.begin(), jobs_.end()};
}

void Compactor::queue(Job added) {
  const auto job = jobs_.insert(jobs_.end(), std::move(added));
  runner_.add(compactions_, [this, job, delay = kFirstRetryDelay](const std::stop_token& stop) mutable {
    bool is_done = false;
    std::string error;
    try {
      is_done = work(*job, stop);
    } catch (const std::exception& thrown) {
      error = thrown.what();
      if (error != job->error) spdlog::error("cannot compact {} yet: {}", job->database->name(), error);
    }
    delay = error.empty() ? kFirstRetryDelay : std::min(2 * delay, kLongestRetryDelay);
    const std::lock_guard lock(mutex_);
    is_done ? void(jobs_.erase(job)) : void(job->error = std::move(error));
    return is_done ? std::nullopt : JobRunner::Next(delay);
  });
}

bool Compactor::work(Job& job, const std::stop_token& stop) {
  const auto& database = *job.database;
  StopFlag stopping(stop);
  while (!database.is_deleted()) {
    const auto layout = database.layout();
    // New shards start from a snapshot, which may be from before the compaction.
    const auto is_disturbed = [&] {
      return database.is_resharding() || database.layout() != layout || stopping.is_set;
    };
    if (is_disturbed()) return false;
    if (const std::lock_guard lock(mutex_); job.started == 0) job.started = catalog_.time().seconds_since_1970();

    const auto range = layout->places[layout->number_of(job.next)].range;
    database.compact(range, {database.limits().revisions}, stopping.is_set);
    if (is_disturbed()) return false;
    if (range.last >= job.range.last) break;
    store_.save_job(saved(job, range.last + 1));
    const std::lock_guard lock(mutex_);
    job.next = range.last + 1;
    job.error.clear();
  }
  store_.erase_job(key_of(job));
  return true;
}

void Compactor::sweep_all(const std::stop_token& stop) const {
  StopFlag stopping(stop);
  for (const auto& database : catalog_.list()) {
    for (const auto layout = database->layout(); const auto& place : layout->places) {
      try {
        database->compact(place.range, {}, stopping.is_set);
      } catch (const std::exception& error) {
        if (!database->is_deleted()) spdlog::error("cannot compact {}: {}", database->name(), error.what());
      }
    }
  }
}

}  // namespace sectional
