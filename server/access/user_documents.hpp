#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/document.hpp"
#include "server/access/account.hpp"
#include "server/author.hpp"
#include "server/edit.hpp"

// What the documents of the `_users` database mean, and who may change them.

namespace sectional {

struct Settings;

inline constexpr std::string_view kUsersDatabase = "_users";

std::string user_document_id(std::string_view name);

/// Null for a document that is deleted or holds no password hash.
std::shared_ptr<Account> account_of(const Document& document);

/// Why the edit is refused, if it is. `current` is the live winner, or null. `is_admin` is of this database.
[[nodiscard]] std::optional<Error> user_edit_error(const Edit& edit, const Document* current, const UserContext& user,
                                                   bool is_admin, const Settings& settings);

/// The body with its plain `password`, which it must have, replaced by a hash. Slow on purpose.
std::string with_hashed_password(JsonView body, int iterations);

/// A user with a random name and password, and no roles.
struct ApiKey {
  std::string name;
  std::string password;
  /// Creates the user.
  Edit edit;

  static ApiKey generate();
};

}  // namespace sectional
