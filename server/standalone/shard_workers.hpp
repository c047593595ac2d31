#pragma once

#include <memory>
#include <vector>

#include "server/catalog/change_signal.hpp"
#include "server/shard/shard.hpp"
#include "server/standalone/sequencer.hpp"
#include "storage/catalog/catalog_store.hpp"

namespace sectional {

/// The run of sequences that a database began when it was opened. It is stored with the database's first write, so that
/// a restart alone adds nothing to the timeline.
struct NewRun {
  std::string database_uuid;
  Run run;
  std::atomic<bool> is_saved = false;
};

/// What a worker needs to write to one shard.
struct WriteTarget {
  std::shared_ptr<ShardStore> store;
  std::shared_ptr<Sequencer> sequencer;
  std::shared_ptr<ChangeSignal> signal;
  std::shared_ptr<Indexer::Shard> indexes;
  /// Null for a database that was created since the node started.
  std::shared_ptr<NewRun> new_run;
};

/// The threads that write. Each shard belongs to one of them, so checking a revision needs no lock. A worker commits
/// all that queued up during its last commit as one batch, and the batches of all workers share one sync.
class ShardWorkers {
 public:
  ShardWorkers(unsigned count, Engine& engine, Indexer& indexer);
  /// Commits what is queued, and then ends the threads.
  ~ShardWorkers();
  ShardWorkers(const ShardWorkers&) = delete;
  ShardWorkers& operator=(const ShardWorkers&) = delete;

  /// Never blocks. If the worker's queue is full, every edit fails with `service_unavailable`.
  void submit(std::shared_ptr<const WriteTarget> target, WriteRequest request, WriteCallback done);
  void submit(std::shared_ptr<const WriteTarget> target, std::vector<Mutation> mutations, ApplyCallback done);

  std::size_t queued_bytes() const;

 private:
  class Worker;
  Worker& worker_of(const WriteTarget& target) const;

  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace sectional
