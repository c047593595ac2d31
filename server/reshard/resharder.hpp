#pragma once

#include <mutex>
#include <optional>

#include "base/async/job_runner.hpp"
#include "server/catalog/catalog.hpp"
#include "server/reshard/job_queue.hpp"

namespace sectional {

namespace cluster {
struct Roster;
}

/// Runs the resharding jobs of the databases that fall to this node, one at a time, the oldest first. A job that is
/// stopped or cut off by a restart starts again from the beginning. Any thread may call it.
class Resharder {
 public:
  Resharder(const cluster::Context& context, Catalog& catalog, ReshardQueue& queue, JobRunner& runner)
      : context_(context), catalog_(catalog), queue_(queue), runner_(runner) {}
  ~Resharder() { stop(); }

  /// Looks for work, if the queue or the cluster's members have changed. A job that has begun stays on its node.
  void follow();
  /// Rolls the running job back, and blocks until that is done.
  void stop();

 private:
  class Run;

  /// Has `run_all` called after the delay. `mutex_` must be held.
  void schedule(Clock::duration delay);
  /// Tries each of this node's jobs once.
  void run_all(const std::stop_token& stop);

  const cluster::Context& context_;
  Catalog& catalog_;
  ReshardQueue& queue_;
  JobRunner& runner_;
  const JobKind reshardings_;
  std::mutex mutex_;
  std::pair<cluster::EtcdRevision, std::shared_ptr<const cluster::Roster>> followed_;
  /// The call of `run_all` that has yet to begin.
  std::optional<JobId> scheduled_;
  bool stopping_ = false;
};

}  // namespace sectional
