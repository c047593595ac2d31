#pragma once

#include <rocksdb/db.h>
#include <rocksdb/env.h>

#include <condition_variable>
#include <mutex>

#include "base/budget.hpp"

namespace sectional {

/// Decides when RocksDB's flush jobs start. In 7.8, one that starts while an error has stopped the store, and no
/// recovery is under way, returns and leaves its request in the queue, so that resuming waits for ever. Here such a
/// job waits for the recovery instead. Any thread may call it.
class FlushJobs final : public rocksdb::EnvWrapper {
 public:
  explicit FlushJobs(rocksdb::Env* target) : EnvWrapper(target) {}
  /// Waits for the jobs' threads to leave it.
  ~FlushJobs() override;

  /// Jobs are only held for an open store. Pass null before closing it.
  void watch(rocksdb::DB* db);
  /// For a listener, which hears of an error before it takes effect. It returns once no job is about to start.
  void hold();
  /// Whether the last error has reached the store, so that there is something to resume from. It may repeat the error.
  bool is_error_in_effect();
  /// `DB::Resume`, which lets the held jobs run. One thread calls it at a time.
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
  /// Those of the scheduled jobs that have been let into RocksDB.
  std::uint64_t admitted_ = 0;
  std::uint64_t errors_ = 0;
  std::uint64_t errors_overcome_ = 0;
  bool is_recovering_ = false;
  Clock::time_point held_until_;
};

}  // namespace sectional
