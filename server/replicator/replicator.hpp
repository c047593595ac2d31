#pragma once

#include "server/replicator/document_jobs.hpp"
#include "server/replicator/scheduler.hpp"

namespace sectional::replicator {

/// A node's replications: the jobs from `_replicate` and those of the replicator databases. Any thread may call it.
class Replicator {
 public:
  /// Starts the jobs of the stored documents.
  Replicator(Catalog& catalog, Environment environment)
      : environment_(std::move(environment)), documents_(catalog, scheduler_, environment_) {}

  Scheduler& scheduler() { return scheduler_; }
  DocumentJobs& documents() { return documents_; }

  /// Ends every job without waiting for its peers. It blocks.
  void stop() {
    documents_.stop();
    scheduler_.stop();
  }

 private:
  const Environment environment_;
  Scheduler scheduler_{environment_};
  DocumentJobs documents_;
};

}  // namespace sectional::replicator
