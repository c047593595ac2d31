#pragma once

#include <optional>
#include <string>
#include <string_view>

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

/// Why `user` may not make this edit in a replicator database, if they may not. Otherwise, unless the edit is
/// replicated, it records whose replication this is, and drops a `_replication_state` that no longer holds. It blocks.
[[nodiscard]] std::optional<Error> admit_document(const Database& database, const UserContext& user, Edit& edit,
                                                  Budget& budget);

/// The body of a revision as someone who is not the database's admin sees it: without logins, unless they own it.
std::string body_shown_to(const UserContext& user, JsonView body);

/// A stored document's replication, with its `owner`, and with its `user_ctx` or nobody as the user. Throws a 400.
Spec spec_of(JsonView document);

}  // namespace sectional::replicator
