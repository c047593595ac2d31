#pragma once

#include <rocksdb/db.h>
#include <rocksdb/env.h>

#include <condition_variable>
#include <mutex>

#include "base/budget.hpp"

namespace sectional {

/// Holds back RocksDB's flush jobs while a background error has stopped the store. In RocksDB 7.8, a flush that starts
/// then, with no recovery in progress, returns and leaves its request in the queue, so `DB::Resume` waits for ever.
/// Here the job waits until the recovery has begun. Any thread may call it.
class FlushJobs final : public rocksdb::EnvWrapper {
 public:
  explicit FlushJobs(rocksdb::Env* target) : EnvWrapper(target) {}
  /// Waits until every scheduled job has finished or been cancelled.
  ~FlushJobs() override;

  /// Sets the open store whose jobs may be held. Pass null before closing it, which releases them.
  void watch(rocksdb::DB* db);
  /// Starts holding jobs. Call it from `OnBackgroundError`, which runs before the error takes effect. It returns once
  /// every job that was already admitted has passed RocksDB's check for an error.
  void hold();
  /// Whether RocksDB has recorded the last error, so that `resume` has something to recover from. It probes with an
  /// empty write, which may report the error again.
  bool is_error_in_effect();
  /// Calls `DB::Resume` and lets the held jobs run. True if all errors are cleared. One thread calls it at a time.
  bool resume();

  const char* Name() const override { return "FlushJobs"; }
  void Schedule(void (*function)(void*), void* argument, Priority priority, void* tag, void (*cancel)(void*)) override;

 private:
  struct Job;
  void run(const Job& job);
  bool may_start() const;
  rocksdb::Status resume_with_held_jobs(rocksdb::DB& db);
  template <class Change>
  void change(Change change);

  std::mutex mutex_;
  std::condition_variable changed_;
  rocksdb::DB* db_ = nullptr;
  std::uint64_t scheduled_ = 0;
  /// How many of the scheduled jobs have been let into RocksDB.
  std::uint64_t admitted_ = 0;
  std::uint64_t errors_ = 0;
  std::uint64_t errors_overcome_ = 0;
  bool is_recovering_ = false;
  Clock::time_point held_until_;
};

}  // namespace sectional
