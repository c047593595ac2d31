#pragma once

#include <memory>
#include <vector>

#include "server/reshard/new_shards.hpp"
#include "server/shard/snapshot_steps.hpp"

namespace sectional {

/// Copies live shards into new ones that own the same hashes, cut another way: first a snapshot, then the log of what
/// was written since. Mutations keep their sequences, so feed tokens mean the same in the copy. Every method blocks.
class ShardCopier {
 public:
  /// Pauses writes briefly, so that all sources' snapshots end, and their logs start, at one sequence.
  ShardCopier(const Database& database, const NewShards& targets);
  ~ShardCopier();
  ShardCopier(const ShardCopier&) = delete;
  ShardCopier& operator=(const ShardCopier&) = delete;

  /// Copies a few megabytes of the snapshot. False once all of it is copied.
  bool copy_some();
  /// How many of the snapshot's documents are copied, and how many it has. Both include deleted ones.
  std::uint64_t documents_copied() const { return copied_; }
  std::uint64_t documents() const { return documents_; }

  /// Copies what the logs hold by now. Call it once the snapshot is copied. False if the deadline came first.
  bool catch_up(Deadline deadline);

 private:
  struct Source;
  class LogHead;

  void route(Mutation mutation);
  void flush_snapshot();
  void flush_log();

  const Database& database_;
  const NewShards& targets_;
  ReadSnapshot snapshot_;
  Budget snapshot_budget_ = Budget::unlimited();
  std::vector<Source> sources_;
  std::size_t next_source_ = 0;
  std::optional<SnapshotSteps> steps_;
  /// For each target, the mutations that have yet to be sent to it.
  std::vector<std::vector<Mutation>> routed_;
  std::size_t routed_bytes_ = 0;
  std::uint64_t documents_ = 0;
  std::uint64_t copied_ = 0;
  /// The highest sequence that has gone to the targets, or that the snapshot may hold.
  Sequence copied_through_ = 0;
};

}  // namespace sectional
