#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/error.hpp"
#include "server/replication_spec/spec.hpp"

// What a replication may do. It never has more rights than those who asked for it have now.

namespace sectional {
struct Account;
struct Settings;
}  // namespace sectional

namespace sectional::replicator {

/// Who can log in to this server. Any thread may call these.
struct Logins {
  /// The admin or user of that name, or null. It blocks.
  std::function<std::shared_ptr<const Account>(std::string_view name)> find_account;
  /// Whether a token or a proxy can vouch for a user who has no account.
  std::function<bool()> accepts_external;
};

/// Thrown when a job has lost the right to run. It is not tried again.
class RightsLost : public Error {
 public:
  explicit RightsLost(const std::string& reason) : Error(Error::forbidden(reason)) {}
};

/// Why `user` may not make this server send requests to the replication's URLs, if they may not.
[[nodiscard]] std::optional<Error> url_error(const Spec& spec, const UserContext& user, const Settings& settings);

/// `user` with those of their roles that they still hold. A server admin may act in any role. Throws `RightsLost` if
/// the user has no account any more. It blocks.
UserContext narrow_to_account(UserContext user, const Logins& logins);

/// The user of the replication, without the roles that their account has lost since it was asked for.
/// Throws `RightsLost` if the user or the owner has no account any more, or the owner may not use its URLs. It blocks.
UserContext current_user(const Spec& spec, const Logins& logins, const Settings& settings);

}  // namespace sectional::replicator
