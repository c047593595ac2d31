#include "storage/rocksdb/flush_jobs.hpp"

#include <rocksdb/write_batch.h>

#include <future>

namespace sectional {
namespace {

using namespace std::chrono_literals;

/// How long jobs stay held after a new error, even during a recovery. A recovery that meets an error returns at once,
/// so one that lasts longer is waiting for a held job.
constexpr auto kHoldAfterError = 500ms;

}  // namespace

struct FlushJobs::Job {
  FlushJobs& owner;
  void (*function)(void*);
  void (*cancel)(void*);
  void* argument;
};

template <class Change>
void FlushJobs::change(Change change) {
  const std::lock_guard lock(mutex_);
  change();
  changed_.notify_all();
}

FlushJobs::~FlushJobs() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return scheduled_ == 0; });
}

void FlushJobs::watch(rocksdb::DB* db) {
  change([&] { db_ = db; });
}

void FlushJobs::Schedule(void (*function)(void*), void* argument, Priority priority, void* tag, void (*cancel)(void*)) {
  if (priority != HIGH) return target()->Schedule(function, argument, priority, tag, cancel);
  change([this] { ++scheduled_; });
  const auto on_start = [](void* scheduled) {
    const std::unique_ptr<Job> job(static_cast<Job*>(scheduled));
    job->owner.run(*job);
  };
  const auto on_cancel = [](void* scheduled) {
    const std::unique_ptr<Job> job(static_cast<Job*>(scheduled));
    if (job->cancel != nullptr) job->cancel(job->argument);
    job->owner.change([&] { --job->owner.scheduled_; });
  };
  target()->Schedule(on_start, new Job{*this, function, cancel, argument}, priority, tag, on_cancel);
}

bool FlushJobs::may_start() const {
  return db_ == nullptr || errors_ == errors_overcome_ || (is_recovering_ && Clock::now() >= held_until_);
}

void FlushJobs::run(const Job& job) {
  {
    std::unique_lock lock(mutex_);
    while (!may_start()) changed_.wait_for(lock, kHoldAfterError / 5);
    ++admitted_;
  }
  job.function(job.argument);
  change([this] {
    --admitted_;
    --scheduled_;
  });
}

void FlushJobs::hold() {
  std::unique_lock lock(mutex_);
  ++errors_;
  held_until_ = Clock::now() + kHoldAfterError;
  // RocksDB checks for an error and counts a flush as running under one lock, so a running job is past the check.
  while (auto* db = db_) {
    const auto admitted = admitted_;
    std::uint64_t running = 0;
    lock.unlock();
    db->GetIntProperty(rocksdb::DB::Properties::kNumRunningFlushes, &running);
    if (running >= admitted) return;
    lock.lock();
    changed_.wait_for(lock, 1ms);
  }
}

rocksdb::Status FlushJobs::resume_with_held_jobs(rocksdb::DB& db) {
  // A recovery first waits for the scheduled jobs, which are held until it has begun. RocksDB's only sign that it has
  // begun is that a second `Resume` is refused as busy, so two are called at once.
  const auto attempt = [&] {
    auto status = db.Resume();
    if (status.IsBusy()) change([this] { is_recovering_ = true; });
    return status;
  };
  auto other = std::async(std::launch::async, attempt);
  const auto own = attempt();
  const auto others = other.get();
  return own.IsBusy() ? others : own;
}

bool FlushJobs::is_error_in_effect() {
  std::unique_lock lock(mutex_);
  auto& db = *db_;
  if (Clock::now() >= held_until_) return true;
  lock.unlock();
  rocksdb::WriteBatch nothing;
  rocksdb::WriteOptions options;
  options.disableWAL = options.no_slowdown = true;
  return db.Write(options, &nothing).IsIOError();
}

bool FlushJobs::resume() {
  std::unique_lock lock(mutex_);
  auto& db = *db_;
  const auto errors = errors_;
  const bool has_held_jobs = scheduled_ > admitted_;
  is_recovering_ = !has_held_jobs;
  held_until_ = {};
  lock.unlock();
  const auto status = has_held_jobs ? resume_with_held_jobs(db) : db.Resume();
  lock.lock();
  is_recovering_ = false;
  if (status.ok()) errors_overcome_ = errors;
  changed_.notify_all();
  return errors_overcome_ == errors_;
}

}  // namespace sectional
