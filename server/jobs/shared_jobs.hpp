#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "server/replicator/replicator.hpp"
#include "server/reshard/resharder.hpp"

namespace sectional {

namespace cluster {
struct Context;
struct Roster;
}  // namespace cluster

/// This node's part of the jobs that the cluster shares: its share of the replications and reshardings, while it
/// serves. Any thread may call it.
class SharedJobs {
 public:
  SharedJobs(const cluster::Context& context, Catalog& catalog) : context_(context), catalog_(catalog) {}
  ~SharedJobs() { stop(); }

  void start(replicator::Environment environment);
  /// Stops the jobs, and blocks until they have ended.
  void stop();

  ReshardQueue& reshardings() { return reshardings_; }
  /// Null while this node runs no jobs.
  std::shared_ptr<replicator::Replicator> replicator() const;

 private:
  void follow_roster();
  void follow_reshardings() const;
  /// Starts or stops a runner of jobs.
  template <class Runner, class Make>
  void run_if(bool is_wanted, std::shared_ptr<Runner>& runner, Make make);

  const cluster::Context& context_;
  Catalog& catalog_;
  ReshardQueue reshardings_{context_, [this] { follow_reshardings(); }};
  std::optional<replicator::Environment> environment_;
  /// The roster by which the replications were last shared out.
  std::shared_ptr<const cluster::Roster> shared_by_;
  bool has_system_databases_ = false;
  mutable std::mutex mutex_;
  std::shared_ptr<Resharder> resharder_;
  std::shared_ptr<replicator::Replicator> replicator_;
  std::jthread watcher_;
};

/// Creates `_users`, `_replicator` and `_audit` where they are missing. It blocks.
void ensure_system_databases(Catalog& catalog);

}  // namespace sectional
