#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "server/replicator/replicator.hpp"
#include "server/reshard/resharder.hpp"

namespace sectional {

/// The work that one node does for the whole cluster: replications and resharding. Any thread may call it.
class SingletonJobs {
 public:
  SingletonJobs(Catalog& catalog, JobStore& store) : catalog_(catalog), store_(store) {}
  ~SingletonJobs() { stop(); }

  /// Runs the jobs on this node whenever `is_leader` returns true, or always if `is_leader` is empty.
  void start(replicator::Environment environment, std::function<bool()> is_leader);
  /// Stops the jobs, and blocks until they have ended.
  void stop();

  /// `resharder` and `replicator` throw `service_unavailable` while it is not this node's turn to run the jobs.
  std::shared_ptr<Resharder> resharder() const;
  std::shared_ptr<replicator::Replicator> replicator() const;
  bool is_running() const;

 private:
  struct Running;

  void take_turn(bool is_leader);
  std::shared_ptr<Running> running() const;

  Catalog& catalog_;
  JobStore& store_;
  std::optional<replicator::Environment> environment_;
  mutable std::mutex mutex_;
  std::shared_ptr<Running> running_;
  std::jthread watcher_;
};

/// Creates `_users` and `_replicator` where they are missing. It blocks.
void ensure_system_databases(Catalog& catalog);

}  // namespace sectional
