#pragma once

#include <vector>

#include "base/async/call.hpp"
#include "server/write/submission.hpp"

namespace sectional {

/// Writes each edit to its shard, and returns their results in the same order. Edits of one document are checked in
/// order. A fault of one edit, such as its id or its size, fails only that edit, unless the edits are an atomic batch.
/// Throws `expectation_failed` for an atomic batch that is not within one partition.
/// It sets the request's limits. If the request has operations, they are one by itself or all-or-nothing, and none
/// is for a design document or a system database unless it is a rehearsal.
Task<WriteAnswer> write_documents(Call& call, Database& database, const Author& author, WriteRequest request);

/// The server's own write of a document that is not a design document, with no check of rights. It blocks.
EditResult write_document_blocking(Database& database, Edit edit);

/// Why any database would refuse the edit's content, if it would. It does not check that the id is legal.
[[nodiscard]] std::optional<Error> content_error(const Edit& edit, const Settings& settings);

}  // namespace sectional
