#pragma once

#include "base/async/call.hpp"
#include "server/catalog/database.hpp"
#include "server/rights/author.hpp"

// Patches and transactions, on their way from a handler to the one write path.

namespace sectional {

/// Whether each edit of the database's documents passes rules of the server that may rewrite it, as in `_users` and
/// `_replicator`. It then takes no transaction or bulk update.
bool has_system_documents(const Database& database);

/// The request that carries out the steps, which must all have ids. Each `get` returns its document.
WriteRequest request_of(std::vector<update::Step> steps, Atomicity atomicity);

/// Carries out a request of one patch.
Task<WriteAnswer> write_patch(Call& call, Database& database, const Author& author, WriteRequest request);

}  // namespace sectional
