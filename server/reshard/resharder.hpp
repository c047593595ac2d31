#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "server/catalog/catalog.hpp"
#include "server/reshard/job.hpp"

namespace sectional {

/// Keeps a catalog's resharding jobs, and runs them one at a time, the oldest first. A job that is stopped or cut off
/// by a restart starts again from the beginning. Any thread may call it, and every method may block.
class Resharder {
 public:
  /// Whether jobs run at all.
  struct Switch {
    bool running = true;
    std::string reason;
  };

  explicit Resharder(Catalog& catalog);
  ~Resharder() { stop(); }

  /// These two return the new jobs, or throw and add none: `conflict` if another job changes the same shards.
  ReshardJob resize(const Database& database, std::uint64_t count);
  std::vector<ReshardJob> split(const Database& database, const std::vector<HashRange>& ranges);

  std::vector<ReshardJob> jobs() const;
  /// These three throw `not_found`. A job that has ended stays as it is.
  ReshardJob job(std::string_view id) const;
  void set_running(std::string_view id, bool running, std::string reason);
  /// Cancels the job if it has not ended.
  void remove(std::string_view id);

  Switch main_switch() const;
  void set_main_switch(Switch position);

  /// Rolls the running job back, to start again with the node.
  void stop();

 private:
  class Run;

  std::vector<ReshardJob> add(const Database& database, const std::vector<HashRange>& sources, std::uint32_t count);
  ReshardJob& at(std::string_view id);
  void interrupt(const ReshardJob& job);
  void forget_old_jobs();
  void work();

  Catalog& catalog_;
  JobStore& store_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  /// The oldest first.
  std::vector<ReshardJob> jobs_;
  Switch switch_;
  /// Of the job that the thread is to go on with. It rolls back any other.
  std::string current_;
  bool stopping_ = false;
  std::jthread thread_;
};

}  // namespace sectional
