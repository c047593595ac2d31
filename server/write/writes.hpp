#pragma once

#include <vector>

#include "base/async/call.hpp"
#include "server/catalog/database.hpp"
#include "server/rights/author.hpp"

namespace sectional {

/// Writes each edit to its shard, and gives their results in the same order. Edits of one document are judged in
/// order. Whatever concerns one edit alone, its id and its size too, is that edit's error and spares the others,
/// unless they are an atomic batch. Throws `expectation_failed` for such a batch that is not of one partition.
Task<std::vector<EditResult>> write_documents(Call& call, Database& database, const Author& author,
                                              std::vector<Edit> edits, Atomicity atomicity = Atomicity::each_edit);

/// Throws the edit's error.
Task<Revision> write_document(Call& call, Database& database, const Author& author, Edit edit);

/// The server's own write of a document that is not a design document, with no check of rights. It blocks.
EditResult write_document_blocking(Database& database, Edit edit);

/// These two send edits that have been checked straight to their shards, and block.
std::vector<EditResult> commit_edits(const Database& database, std::vector<Edit> edits);
EditResult commit_edit(const Database& database, Edit edit);

/// As `Shard::apply`, on the shard that the mutation belongs to.
void apply_mutation(const Database& database, Mutation mutation, ApplyCallback done);

/// Why no database takes this edit, whatever its id.
[[nodiscard]] std::optional<Error> content_error(const Edit& edit, const Settings& settings);

}  // namespace sectional
