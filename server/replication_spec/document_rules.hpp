#pragma once

#include <optional>
#include <string>

#include "base/budget.hpp"
#include "base/json/json_view.hpp"
#include "server/rights/author.hpp"
#include "server/shard/edit.hpp"

// What the documents of a replicator database must hold, and who may see and change them.

namespace sectional {
class Database;
}

namespace sectional::replicator {

struct Spec;

/// Returns why `user` may not make this edit in a replicator database, if they may not. Otherwise, unless the edit is
/// replicated, it writes the owner into the edit's body, and drops an outdated `_replication_state`. It blocks.
[[nodiscard]] std::optional<Error> admit_document(const Database& database, const UserContext& user, Edit& edit,
                                                  Budget& budget);

/// The body of a revision as someone who is not the database's admin sees it: without logins, unless they own it.
std::string body_shown_to(const UserContext& user, JsonView body);

/// Parses a stored document's replication. Its user is the `user_ctx`, or anonymous without one. Throws a 400.
Spec spec_of(JsonView document);

}  // namespace sectional::replicator
