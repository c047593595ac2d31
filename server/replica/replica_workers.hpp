#pragma once

#include <condition_variable>
#include <set>
#include <thread>

#include "server/replica/replica_disk.hpp"

namespace sectional::cluster {

class HeldCopy;

/// A thread that runs some of the node's copies. All that they have to store at one time shares one sync.
class CopyWorker {
 public:
  explicit CopyWorker(Engine& engine) : engine_(engine), thread_([this] { work(); }) {}
  ~CopyWorker() { stop(); }

  /// Runs the action on the worker, which then sees what the copy has to do. Any thread may call it.
  void post(std::shared_ptr<HeldCopy> copy, std::function<void()> action);
  /// Whether an entry of a primary is under way.
  bool is_writing() const { return is_writing_; }
  /// Runs what has been posted, and drops what is posted later.
  void stop();

 private:
  using Copies = std::set<std::shared_ptr<HeldCopy>>;

  void work();
  /// False once it is to stop.
  bool take_actions();
  /// False if no copy had a step of that pass.
  bool commit(Pass pass, const Copies& copies);

  Engine& engine_;
  CounterCache counters_;
  Copies active_;
  Copies ticking_;
  Clock::time_point next_tick_;
  std::atomic<bool> is_writing_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::pair<std::shared_ptr<HeldCopy>, std::function<void()>>> actions_;
  bool is_stopping_ = false;
  std::jthread thread_;
};

/// Any thread may call it.
class CopyWorkers {
 public:
  CopyWorkers(unsigned count, Engine& engine);

  CopyWorker& worker_of(ShardId shard) { return *workers_[static_cast<std::uint64_t>(shard) % workers_.size()]; }
  /// Waits a moment for the entries that are under way.
  void finish_writes() const;
  void stop();

  /// Of the writes that wait at all primaries.
  std::atomic<std::size_t>& queued_bytes() { return queued_bytes_; }

  void note_failure(const Error& error);
  /// Whether the disk has refused a write, other than for being full. That lasts until a restart.
  bool has_failed_disk() const { return has_failed_disk_; }

 private:
  Engine& engine_;
  std::vector<std::unique_ptr<CopyWorker>> workers_;
  std::atomic<std::size_t> queued_bytes_ = 0;
  std::atomic<Clock::time_point> logged_at_{};
  std::atomic<bool> has_failed_disk_ = false;
};

}  // namespace sectional::cluster
