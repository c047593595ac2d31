#pragma once

#include "query/index/definition.hpp"
#include "storage/shard/shard_store.hpp"

// Each check throws `data_corruption` at the first fault that it finds. All of it blocks.

namespace sectional {

/// Maps again every document that the index has read, and compares the rows, their lists, the totals and the summary
/// trees. An index may be behind, or half built. False if it has not started.
bool check_index(const ShardStore& store, const IndexDefinition& definition);
void rebuild_index(const ShardStore& store, const IndexDefinition& definition);

/// The counts behind the offsets of `_all_docs`.
void check_document_counts(const ShardStore& store);
void rebuild_document_counts(const ShardStore& store);

}  // namespace sectional
