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

  /// `resize` and `split` return the new jobs, or throw and add none: `conflict` if another job has the same shards.
  ReshardJob resize(const Database& database, std::uint64_t count);
  std::vector<ReshardJob> split(const Database& database, const std::vector<HashRange>& ranges);

  std::vector<ReshardJob> jobs() const;
  /// `job`, `set_running` and `remove` throw `not_found` for an unknown id.
  ReshardJob job(std::string_view id) const;
  /// Stops or resumes a job. It does nothing to a job that has ended.
  void set_running(std::string_view id, bool running, std::string reason);
  /// Forgets the job, and cancels it if it has not ended.
  void remove(std::string_view id);

  Switch main_switch() const;
  void set_main_switch(Switch position);

  /// Ends the thread and rolls the running job back. That job starts again after a restart.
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
  /// The id of the job that the thread may go on with. If it is running any other, it rolls that back.
  std::string current_;
  bool stopping_ = false;
  std::jthread thread_;
};

}  // namespace sectional
