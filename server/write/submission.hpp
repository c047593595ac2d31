#pragma once

#include "server/catalog/database.hpp"
#include "server/rights/author.hpp"

// Sending what has been validated to its shards.

namespace sectional {

/// Gives the request the limits that hold for this author.
void apply_limits(WriteRequest& request, const Database& database, const Author& author);

/// Sends edits that have been validated straight to their shards. It does not block.
void submit(const Database& database, WriteRequest request, WriteCallback done);
/// The same, but these block. `local_owner` is as in `WriteRequest`.
WriteAnswer commit(const Database& database, WriteRequest request);
std::vector<EditResult> commit_edits(const Database& database, std::vector<Edit> edits, Scope local_owner = {});
EditResult commit_edit(const Database& database, Edit edit);

/// Commits a mutation, unchecked, on the shard that it belongs to. It does not block.
void apply_mutation(const Database& database, Mutation mutation, ApplyCallback done);

}  // namespace sectional
