#include "server/maintenance.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "model/crypto.hpp"
#include "model/json_writer.hpp"

namespace sectional {
namespace {

constexpr std::chrono::hours kSweepInterval{1};
constexpr std::string_view kJobPrefix = "compact/";

std::string key_of(const Maintenance::Job& job) {
  return std::string(kJobPrefix) + job.id;
}

SavedJob saved(const Maintenance::Job& job, std::uint32_t next) {
  SavedJob form{key_of(job)};
  JsonWriter json(form.json);
  json.begin_object().member("db", job.database->name()).member("uuid", job.database->uuid());
  json.member("range", job.range.text()).member("next", next).end_object();
  return form;
}

std::deque<Maintenance::Job> load_jobs(const Catalog& catalog, CatalogStore& store) {
  std::deque<Maintenance::Job> jobs;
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

Maintenance::Maintenance(const Catalog& catalog, CatalogStore& store)
    : catalog_(catalog), store_(store), jobs_(load_jobs(catalog, store)), thread_([this] { work(); }) {}

Maintenance::~Maintenance() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  wake_.notify_one();
}

void Maintenance::compact(std::shared_ptr<Database> database, HashRange range) {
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

std::vector<Maintenance::Job> Maintenance::jobs() const {
  const std::lock_guard lock(mutex_);
  return {jobs_.begin(), jobs_.end()};
}

void Maintenance::compact_shard(const Database& database, Shard& shard, Compaction kind) {
  try {
    if (!stopping_ && !database.is_deleted()) shard.compact(kind, stopping_);
  } catch (const std::exception& error) {
    spdlog::error("cannot compact {}: {}", database.name(), error.what());
  }
}

void Maintenance::step(std::unique_lock<std::mutex>& lock) {
  // Only this thread changes or removes a job, and adding one moves none.
  auto& job = jobs_.front();
  if (job.started == 0) job.started = std::time(nullptr);
  lock.unlock();
  const auto layout = job.database->layout();
  const auto number = layout->number_of(job.next);
  const auto reached = layout->places[number].range.last;
  const bool is_done = reached >= job.range.last;
  compact_shard(*job.database, *layout->shards[number], Compaction::thorough);
  try {
    if (!stopping_) is_done ? store_.erase_job(key_of(job)) : store_.save_job(saved(job, reached + 1));
  } catch (const Error& error) {
    spdlog::error("cannot save the compaction of {}: {}", job.database->name(), error.what());
  }
  lock.lock();
  job.next = reached + 1;
  if (is_done) jobs_.pop_front();
}

void Maintenance::work() {
  std::unique_lock lock(mutex_);
  for (auto next_sweep = Clock::now() + kSweepInterval; !stopping_;) {
    if (!jobs_.empty()) {
      step(lock);
    } else if (wake_.wait_until(lock, next_sweep) == std::cv_status::timeout) {
      lock.unlock();
      for (const auto& database : catalog_.list()) {
        for (const auto& shard : database->shards()) compact_shard(*database, *shard, Compaction::routine);
      }
      lock.lock();
      next_sweep = Clock::now() + kSweepInterval;
    }
  }
}

}  // namespace sectional
