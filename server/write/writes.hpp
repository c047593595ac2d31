#pragma once

#include <vector>

#include "base/async/call.hpp"
#include "server/catalog/database.hpp"
#include "server/rights/author.hpp"

namespace sectional {

/// Writes each edit to its shard, and returns their results in the same order. Edits of one document are checked in
/// order. A fault of one edit, such as its id or its size, fails only that edit, unless the edits are an atomic batch.
/// Throws `expectation_failed` for an atomic batch that is not within one partition.
Task<std::vector<EditResult>> write_documents(Call& call, Database& database, const Author& author,
                                              std::vector<Edit> edits, Atomicity atomicity = Atomicity::each_edit);

/// Writes one edit and returns its revision, or throws its error.
Task<Revision> write_document(Call& call, Database& database, const Author& author, Edit edit);

/// The server's own write of a document that is not a design document, with no check of rights. It blocks.
EditResult write_document_blocking(Database& database, Edit edit);

/// Sends edits that have been validated straight to their shards. It does not block.
void submit(const Database& database, WriteRequest request, WriteCallback done);
/// The same, but both forms block. `local_owner` is as in `WriteRequest`.
std::vector<EditResult> commit_edits(const Database& database, std::vector<Edit> edits, Scope local_owner = {});
EditResult commit_edit(const Database& database, Edit edit);

/// Commits a mutation, unchecked, on the shard that it belongs to. It does not block.
void apply_mutation(const Database& database, Mutation mutation, ApplyCallback done);

/// Why any database would refuse the edit's content, if it would. It does not check that the id is legal.
[[nodiscard]] std::optional<Error> content_error(const Edit& edit, const Settings& settings);

}  // namespace sectional
