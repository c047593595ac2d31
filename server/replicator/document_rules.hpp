#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/budget.hpp"
#include "model/json_view.hpp"
#include "server/author.hpp"
#include "server/edit.hpp"

// What the documents of a replicator database must hold, and who may see and change them.

namespace sectional {
class Database;
}

namespace sectional::replicator {

inline constexpr std::string_view kReplicatorDatabase = "_replicator";

/// `_replicator`, and any name that ends in `/_replicator`.
inline bool is_replicator_database(std::string_view name) {
  return name == kReplicatorDatabase || name.ends_with("/_replicator");
}

/// Why `user` may not make this edit in a replicator database, if they may not. Otherwise it adds `owner`, and for a
/// replication that names a database of this server `user_ctx`, unless the edit has them or is replicated. It blocks.
[[nodiscard]] std::optional<Error> admit_document(const Database& database, const UserContext& user, Edit& edit,
                                                  Budget& budget);

/// The body of a revision as someone who is not the database's admin sees it: without logins, unless they own it.
std::string body_shown_to(const UserContext& user, JsonView body);

/// Whose rights a stored document's replication has on this server: those of its `user_ctx`, or nobody's.
UserContext user_of(JsonView document);

}  // namespace sectional::replicator
