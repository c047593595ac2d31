#pragma once

#include <condition_variable>

#include "server/lifecycle/expirer.hpp"
#include "server/lifecycle/partition_deleter.hpp"
#include "server/lifecycle/tombstone_remover.hpp"

namespace sectional {

/// The jobs by which data leaves a node's databases. One of its own follows the directory for the others and for the
/// bulk updates, and drives the `Expirer`.
class Lifecycle {
 public:
  Lifecycle(const cluster::Context& context, Catalog& catalog, JobRunner& runner, BulkUpdater& updates);
  ~Lifecycle() { stop(); }

  /// Ends all the jobs, and blocks until they have ended.
  void stop();

  PartitionDeleter& partitions() { return partitions_; }

 private:
  /// Ends the watch's wait. Writes in flight share it, since they may outlive the lifecycle.
  struct Bell {
    std::mutex mutex;
    std::condition_variable_any rung;
    bool is_rung = false;
  };

  void watch(const std::stop_token& stop);
  void follow_directory();

  const cluster::Context& context_;
  Catalog& catalog_;
  JobRunner& runner_;
  BulkUpdater& updates_;
  const JobKind watches_;
  const std::shared_ptr<Bell> bell_ = std::make_shared<Bell>();
  PartitionDeleter partitions_{context_, catalog_, runner_, updates_};
  TombstoneRemover tombstones_;
  Expirer expirer_;
  /// The databases that have expiry rules, as of this count of the directory's changes.
  std::vector<std::shared_ptr<Database>> expiring_;
  std::uint64_t followed_ = 0;
};

}  // namespace sectional
