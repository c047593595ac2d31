#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "server/replicator/replicator.hpp"
#include "server/reshard/resharder.hpp"

namespace sectional {

/// The work that one node does for all: replications and resharding. Any thread may call it.
class SingletonJobs {
 public:
  explicit SingletonJobs(Catalog& catalog) : catalog_(catalog) {}
  ~SingletonJobs() { stop(); }

  /// Runs them for as long as `is_turn` says so, or without it for good.
  void start(replicator::Environment environment, std::function<bool()> is_turn);
  /// It blocks.
  void stop();

  /// These two throw `service_unavailable` before they have first run here, and once the turn has passed.
  std::shared_ptr<Resharder> resharder() const;
  std::shared_ptr<replicator::Replicator> replicator() const;
  bool is_running() const;

 private:
  struct Running;

  void take_turn(bool is_turn);
  std::shared_ptr<Running> running() const;

  Catalog& catalog_;
  std::optional<replicator::Environment> environment_;
  mutable std::mutex mutex_;
  std::shared_ptr<Running> running_;
  std::jthread watcher_;
};

/// Creates `_users` and `_replicator` where they are missing. It blocks.
void ensure_system_databases(Catalog& catalog);

}  // namespace sectional
