#pragma once

#include <functional>
#include <memory>

#include "http/request/request.hpp"
#include "server/access/account.hpp"
#include "server/shard/change_signal.hpp"

namespace sectional {

struct AccessSettings;

/// Rechecks the authorisation of a long-lived request, such as a feed, whose caller may lose access while it is open.
class AccessRecheck {
 public:
  /// Starts to track a request that has just been authorised. The request must outlive the result.
  static Task<AccessRecheck> of(Request& request);

  /// Whether the request would still be authorised, given the login that it carries and the current security object.
  Task<bool> holds();
  /// When the cookie, token or API key expires, or `Deadline::max()` if it never does. Call `holds` then.
  Deadline ends_at() const;
  /// Runs `callback` when the caller's session may have been logged out; call `holds` after that. The callback runs on
  /// the thread of the logout, so it must be brief.
  [[nodiscard]] ChangeSignal::Subscription on_logout(std::function<void()> callback) const;

 private:
  explicit AccessRecheck(Request& request) : request_(request) {}

  /// Brings the caller's roles and `expires_` up to date.
  Task<void> check_login();
  Task<std::optional<Authentication>> check_password();

  Request& request_;
  /// When the login expires. In the past once the login has ended.
  WallTime expires_ = WallTime::max();
  /// For a password login, the stored hash that the password matched.
  std::shared_ptr<const Credential> credential_;
  /// The settings that the last check used.
  std::shared_ptr<const AccessSettings> settings_;
};

}  // namespace sectional
