#pragma once

#include <functional>
#include <vector>

#include "base/async/call.hpp"
#include "server/write/validators.hpp"

namespace sectional {

/// Writes the edits that have no error, and gives the results of all in the same order.
using CommitEdits = std::function<Task<std::vector<EditResult>>(std::vector<Edit>, EditErrors)>;

/// Whether the database holds users or has a `validate_doc_update`.
bool needs_validation(const Database& database);

/// Validates the edits by the rules of `_users` and by every `validate_doc_update`, hashes users' passwords, and passes
/// the edits to `commit`. Design and local documents, purges, and edits that have an error already are not validated.
///
/// No shard waits for JavaScript. Instead each edit carries the revision that it was validated against, and its shard
/// refuses it if it no longer follows that revision. That is a conflict, but a replicated edit is validated again.
Task<std::vector<EditResult>> validate_and_commit(Call& call, const Database& database, const UserContext& user,
                                                  Atomicity atomicity, std::vector<Edit> edits, EditErrors errors,
                                                  const CommitEdits& commit);

}  // namespace sectional
