#pragma once

#include <cstdint>

#include "query/index/index_state.hpp"

// Counts of a shard's live documents by range of id, for the offsets of `_all_docs`.
//
// The counts are a summary tree over the documents themselves. Updating it in the write path would cost every write a
// node or two, so a writer only appends deltas (the ids that were added or removed), which the indexer folds in later.
// A count adds the unfolded deltas to the tree, and so is exact without waiting.
// A small partition is counted from a list of its ids instead, which is cached until the partition changes.

namespace sectional {

/// Counts the shard's live documents whose ids are in the range. `shard` must be a snapshot.
std::uint64_t count_documents(ShardReader& shard, const KeyRange& ids);

/// Counts a scope's live documents in `ids`, which must lie in the scope. The caller has read the scope's `counters`.
std::uint64_t count_documents(ShardReader& shard, const Scope& scope, const Counters& counters, const KeyRange& ids);

/// An id that about `rank` of the shard's live documents come before.
std::string id_near(ShardReader& shard, std::uint64_t rank);

/// Runs `renew_separators` on the tree. No fold may run meanwhile.
void renew_count_separators(const ShardStore& store);

/// Folds every pending delta into the tree.
IndexState fold_document_counts(const ShardStore& store);

/// Puts off a shard's folds while writes keep coming and no query counts. A fold rewrites every node that it touches,
/// so one large fold costs far less than several small ones.
class FoldTiming {
 public:
  /// Call it whenever a fold is due. If it returns true, call it again soon.
  bool puts_off(const ShardStore& store, Clock::time_point now);

 private:
  Sequence seen_ = 0;
  Clock::time_point last_fold_;
};

}  // namespace sectional
