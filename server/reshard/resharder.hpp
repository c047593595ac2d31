#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "server/catalog/catalog.hpp"
#include "server/reshard/job.hpp"

namespace sectional {

/// Keeps a catalog's resharding jobs, and has them run one at a time, the oldest first. A job that is stopped or cut
/// off by a restart starts again from the beginning. Any thread may call it, and every method may block.
class Resharder {
 public:
  /// Whether jobs run at all.
  struct Switch {
    bool running = true;
    std::string reason;
  };

  Resharder(Catalog& catalog, JobStore& store, JobRunner& runner);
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

  /// Rolls the running job back, and waits for that. That job starts again after a restart.
  void stop();

 private:
  class Run;

  std::vector<ReshardJob> add(const Database& database, const std::vector<HashRange>& sources, std::uint32_t count);
  ReshardJob& at(std::string_view id);
  std::string new_job_id();
  /// Gives a job to the runner, if it is waiting and the main switch is on.
  void queue(ReshardJob& job);
  void forget_old_jobs();

  Catalog& catalog_;
  JobStore& store_;
  JobRunner& runner_;
  const TimeSource& time_ = catalog_.time();
  const JobKind reshardings_;
  mutable std::mutex mutex_;
  /// The oldest first.
  std::vector<ReshardJob> jobs_;
  Switch switch_;
  std::uint64_t last_id_time_ = 0;
  bool stopping_ = false;
};

}  // namespace sectional
