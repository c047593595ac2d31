#pragma once

#include <vector>

#include "server/async/call.hpp"
#include "server/author.hpp"
#include "server/database.hpp"

namespace sectional {

/// Writes each edit to its shard, and gives their results in the same order. Edits of one document are judged in
/// order. Whatever concerns one edit alone, its id and its size too, is that edit's error and spares the others.
Task<std::vector<EditResult>> write_documents(Call& call, Database& database, const Author& author,
                                              std::vector<Edit> edits);

/// Throws the edit's error.
Task<Revision> write_document(Call& call, Database& database, const Author& author, Edit edit);

/// The server's own write of a document that is not a design document, with no check of rights. It blocks.
EditResult write_document_blocking(Database& database, Edit edit);

/// Sends an edit that has been checked straight to its shard. It blocks.
EditResult commit_edit(const Database& database, Edit edit);

/// Why no database takes this edit, whatever its id.
[[nodiscard]] std::optional<Error> content_error(const Edit& edit, const Settings& settings);

}  // namespace sectional
