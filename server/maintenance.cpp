#include "server/maintenance.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace sectional {
namespace {

constexpr std::chrono::hours kSweepInterval{1};

}  // namespace

Maintenance::Maintenance(const Catalog& catalog) : catalog_(catalog), thread_([this] { work(); }) {}

Maintenance::~Maintenance() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  wake_.notify_one();
}

void Maintenance::compact(std::shared_ptr<Database> database, std::size_t first_shard, std::size_t end_shard) {
  const std::lock_guard lock(mutex_);
  const auto covers = [&](const Job& job) {
    return job.database == database && job.started == 0 && job.first <= first_shard && job.end >= end_shard;
  };
  if (std::ranges::any_of(jobs_, covers)) return;
  jobs_.push_back({std::move(database), first_shard, first_shard, end_shard});
  wake_.notify_one();
}

std::vector<Maintenance::Job> Maintenance::jobs() const {
  const std::lock_guard lock(mutex_);
  return {jobs_.begin(), jobs_.end()};
}

void Maintenance::compact_shard(const Database& database, std::size_t shard, Compaction kind) {
  try {
    if (!stopping_) database.shards()[shard]->compact(kind, stopping_);
  } catch (const std::exception& error) {
    spdlog::error("cannot compact {}: {}", database.name(), error.what());
  }
}

void Maintenance::work() {
  std::unique_lock lock(mutex_);
  for (auto next_sweep = Clock::now() + kSweepInterval; !stopping_;) {
    if (!jobs_.empty()) {
      // Only this thread removes a job, and adding one moves none.
      auto& job = jobs_.front();
      if (job.started == 0) job.started = std::time(nullptr);
      lock.unlock();
      compact_shard(*job.database, job.next, Compaction::thorough);
      lock.lock();
      if (++job.next == job.end) jobs_.pop_front();
    } else if (wake_.wait_until(lock, next_sweep) == std::cv_status::timeout) {
      lock.unlock();
      for (const auto& database : catalog_.list()) {
        for (std::size_t i = 0; i < database->shards().size(); ++i) compact_shard(*database, i, Compaction::routine);
      }
      lock.lock();
      next_sweep = Clock::now() + kSweepInterval;
    }
  }
}

}  // namespace sectional
