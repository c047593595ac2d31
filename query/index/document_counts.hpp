#pragma once

#include <cstdint>

#include "query/index/index_state.hpp"

// Counts of a shard's live documents by range of id, for the offsets of `_all_docs`.
//
// They are a summary tree over the documents themselves. Keeping it in the write path would cost every write a node
// or two, so a writer only leaves a tally of the ids that came and went, and the indexer folds the tallies in later.
// A count adds the unfolded tallies to the tree, and so is exact without waiting.
// A small partition is counted by its ids instead, which stay in a note until it changes.

namespace sectional {

/// `shard` must be a snapshot.
std::uint64_t count_documents(ShardReader& shard, const KeyRange& ids);

/// The same within a scope, whose counters the caller has read. `ids` must lie in the scope.
std::uint64_t count_documents(ShardReader& shard, const Scope& scope, const Counters& counters, const KeyRange& ids);

/// Folds every tally into the tree.
IndexState fold_document_counts(const ShardStore& store);

}  // namespace sectional
