#pragma once

#include <condition_variable>
#include <set>
#include <thread>

#include "server/replica/replica_disk.hpp"

namespace sectional::cluster {

class HostedReplica;

/// A thread that runs some of the node's replicas. Everything that they have to store at one time shares one sync.
class ReplicaWorker {
 public:
  ReplicaWorker(Engine& engine, const TimeSource& time) : engine_(engine), time_(time), thread_([this] { work(); }) {}
  ~ReplicaWorker() { stop(); }

  /// Runs the action on the worker, which then does whatever work the replica has. Any thread may call it.
  void post(std::shared_ptr<HostedReplica> replica, std::function<void()> action);
  /// Whether any of its primaries has an entry in flight.
  bool is_writing() const { return is_writing_; }
  /// Only the worker's own thread may use it.
  CounterCache& counters() { return counters_; }
  /// Runs what has been posted, and drops what is posted later.
  void stop();

 private:
  using Replicas = std::set<std::shared_ptr<HostedReplica>>;

  void work();
  /// Waits for work, and runs the posted actions. Returns false once the worker is to stop.
  bool take_actions();
  /// Commits the replicas' next steps of that pass in one batch. Returns false if there were none, or the batch failed.
  bool commit(Pass pass, const Replicas& replicas);

  Engine& engine_;
  const TimeSource& time_;
  CounterCache counters_;
  Replicas active_;
  Replicas ticking_;
  Clock::time_point next_tick_;
  std::atomic<bool> is_writing_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::pair<std::shared_ptr<HostedReplica>, std::function<void()>>> actions_;
  bool is_stopping_ = false;
  std::jthread thread_;
};

/// The node's replica workers. Any thread may call it.
class ReplicaWorkers {
 public:
  ReplicaWorkers(unsigned count, Engine& engine, const TimeSource& time);

  ReplicaWorker& worker_of(ShardId shard) { return *workers_[static_cast<std::uint64_t>(shard) % workers_.size()]; }
  /// Waits up to a second for the entries in flight to finish.
  void finish_writes() const;
  void stop();

  /// The total size of the writes that are waiting at this node's primaries.
  std::atomic<std::size_t>& queued_bytes() { return queued_bytes_; }

  /// The total size of the applied entries that this node's logs keep.
  std::atomic<std::uint64_t>& log_bytes() { return log_bytes_; }

  void note_failure(const Error& error, bool is_retried);
  /// Whether the disk has refused a write, other than for being full. That lasts until a restart.
  bool has_failed_disk() const { return has_failed_disk_; }

 private:
  Engine& engine_;
  const TimeSource& time_;
  std::vector<std::unique_ptr<ReplicaWorker>> workers_;
  std::atomic<std::size_t> queued_bytes_ = 0;
  std::atomic<std::uint64_t> log_bytes_ = 0;
  std::atomic<Clock::time_point> logged_at_{};
  std::atomic<bool> has_failed_disk_ = false;
};

}  // namespace sectional::cluster
