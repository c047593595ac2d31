#pragma once

#include <memory>

#include "server/shard/stored_shard.hpp"
#include "server/standalone/shard_workers.hpp"

namespace sectional {

/// A shard of a standalone node.
class LocalShard final : public Shard, public StoredShard {
 public:
  using StoredShard::StoredShard;

  /// Connects the shard to its workers and its database. Call it once, before any write.
  void write_with(ShardWorkers& workers, std::shared_ptr<Sequencer> sequencer, std::shared_ptr<ChangeSignal> signal,
                  std::shared_ptr<NewRun> new_run);

  void write(WriteRequest request, WriteCallback done) override;
  void apply(std::vector<Mutation> mutations, ApplyCallback done) override;
  void compact(Compaction kind, std::atomic<bool>& cancelled) override { compact_through(*this, kind, cancelled); }
  std::unique_ptr<LogStream> log(std::uint64_t after, Budget& budget) override;
  std::uint64_t start_log() override;
  void fill(std::vector<Mutation> mutations) override { fill_from_snapshot(std::move(mutations)); }

  /// Stops logging mutations, and erases the log. It blocks.
  void end_log();

 private:
  ShardWorkers* workers_ = nullptr;
  std::shared_ptr<const WriteTarget> target_;
};

}  // namespace sectional
