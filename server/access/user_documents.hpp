#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/document.hpp"
#include "server/access/account.hpp"
#include "server/rights/author.hpp"
#include "server/shard/edit.hpp"

// What the documents of a database of users mean, and who may change them.

namespace sectional {

struct Settings;

inline constexpr std::string_view kUsersDatabase = "_users";

/// Whether a database holds users, and so has its passwords hashed and its access restricted. That is the database that
/// logins use and, as in CouchDB, any whose name's last part is `_users` or `couchdb/users_db_suffix`.
bool is_users_database(std::string_view name, const Settings& settings);

std::string user_document_id(std::string_view name);

/// The account that a user's document defines, or null if the document is deleted or holds no password hash.
std::shared_ptr<Account> account_of(const Document& document);

/// Why the edit is refused, if it is. `current` is the live winner, or null. `is_admin` means admin of this database.
[[nodiscard]] std::optional<Error> user_edit_error(const Edit& edit, const Document* current, const UserContext& user,
                                                   bool is_admin, const Settings& settings);

/// The body with its plain `password`, which it must have, replaced by a hash. Slow on purpose.
std::string with_hashed_password(JsonView body, const Settings& settings);

/// The time that an API key's `expires` names, as a date in ISO 8601 or as seconds since 1970. Nothing if it is
/// neither.
std::optional<WallTime> parse_expiry(JsonView expires);

/// A user with a random name and password.
struct ApiKey {
  std::string name;
  std::string password;
  /// The edit that creates the user.
  Edit edit;

  /// `roles` and `expires`, where given, become members of the key's document. They are checked when it is written.
  static ApiKey generate(JsonView roles, JsonView expires);
};

}  // namespace sectional
