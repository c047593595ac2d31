#pragma once

#include <set>

#include "server/catalog/catalog.hpp"
#include "server/reshard/job_queue.hpp"

namespace sectional {

/// Adds a job to split each shard that this node leads once it has passed `cluster/auto_split_bytes`. One thread uses
/// it at a time.
class AutoSplitter {
 public:
  AutoSplitter(const cluster::Context& context, const Catalog& catalog, ReshardQueue& queue)
      : context_(context), catalog_(catalog), queue_(queue) {}

  /// Examines the databases that have changed since the last call, and now and then all of them. It blocks.
  void look();

 private:
  std::vector<std::shared_ptr<Database>> due_databases(std::uint64_t limit);
  /// Whether a job has the shard already, or has failed on it too lately to try again.
  bool has_job(const Database& database, HashRange range) const;
  void split(const Database& database, HashRange range, std::uint64_t bytes);

  const cluster::Context& context_;
  const Catalog& catalog_;
  ReshardQueue& queue_;
  /// The last of the catalog's events that has been seen, and the limit as it was then.
  Sequence seen_event_ = 0;
  std::uint64_t seen_limit_ = 0;
  Clock::time_point next_full_look_;
  /// The databases that had a shard to split at the last look, whose halves may be too large as well.
  std::set<std::string> splitting_;
  Clock::time_point next_warning_;
};

}  // namespace sectional
