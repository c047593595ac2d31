#pragma once

#include <memory>

#include "base/async/job_runner.hpp"
#include "cluster/membership.hpp"

namespace sectional {

class Catalog;
namespace cluster {
struct Context;
}

/// Erases the chunks of uploads whose node has died. It looks through this node's replicas whenever the members have
/// changed, and once an hour.
class UploadSweeper {
 public:
  UploadSweeper(const cluster::Context& context, const Catalog& catalog, JobRunner& runner);
  ~UploadSweeper() { runner_.end_all(sweeps_); }

 private:
  void sweep(const std::stop_token& stop) const;

  const cluster::Context& context_;
  const Catalog& catalog_;
  JobRunner& runner_;
  const JobKind sweeps_;
  /// The members at the last sweep that succeeded, and when the next is due in any case.
  cluster::Members swept_among_;
  Deadline due_at_;
};

}  // namespace sectional
