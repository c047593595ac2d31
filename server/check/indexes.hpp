#pragma once

#include "query/index/definition.hpp"
#include "storage/shard/shard_store.hpp"

// Each check throws `data_corruption` at the first fault that it finds. Every function blocks.

namespace sectional {

/// Maps again every document that the index has read, and compares the rows, each document's list of keys, the totals
/// and the summary trees. An index may be behind, or half built. Returns false if its build has not started.
bool check_index(const ShardStore& store, const IndexDefinition& definition, unsigned format);
void rebuild_index(const ShardStore& store, const IndexDefinition& definition);

/// Checks the document counts from which the offsets of `_all_docs` are computed.
void check_document_counts(const ShardStore& store);
void rebuild_document_counts(const ShardStore& store);

}  // namespace sectional
