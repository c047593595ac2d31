#pragma once

#include <functional>
#include <memory>

#include "http/request/request.hpp"
#include "server/access/account.hpp"
#include "server/catalog/change_signal.hpp"

namespace sectional {

struct AccessSettings;

/// The right to a request that stays open, which its caller may lose meanwhile.
class LastingAccess {
 public:
  /// For a request that has just been authorised. It must outlive the result.
  static Task<LastingAccess> of(Request& request);

  /// Whether the request would still be let in, with the login that it carries and by the present security object.
  Task<bool> holds();
  /// When the cookie, the token or the API key expires, or `Deadline::max()`. Ask `holds` then.
  Deadline ends_at() const;
  /// `callback` runs, as for `ChangeSignal`, when the caller's session may have been logged out. Ask `holds` then.
  [[nodiscard]] ChangeSignal::Subscription on_logout(std::function<void()> callback) const;

 private:
  explicit LastingAccess(Request& request) : request_(request) {}

  /// Brings the caller's roles and `expires_` up to date.
  Task<void> check_login();
  Task<std::optional<Authentication>> check_password();

  Request& request_;
  /// In the past once the login has ended.
  WallTime expires_ = WallTime::max();
  /// For a password, the hash that it matched.
  std::shared_ptr<const Credential> credential_;
  /// Those of the last check.
  std::shared_ptr<const AccessSettings> settings_;
};

}  // namespace sectional
