#include "http/middleware/access_recheck.hpp"

#include <algorithm>

#include "http/middleware/authentication.hpp"
#include "http/middleware/authorisation.hpp"
#include "server/access/authenticator.hpp"

namespace sectional {
namespace {

/// Caps the wait for a login's expiry, since a distant time would overflow a `Deadline`.
constexpr std::chrono::milliseconds kLongestWait = std::chrono::hours(24);

bool is_authorised(Request& request) {
  try {
    const auto match = match_route(request.head.method, request.target.segments);
    authorise_on_server(request, match);
    if (request.database) authorise_in_database(request, match);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Task<AccessRecheck> AccessRecheck::of(Request& request) {
  AccessRecheck access(request);
  if (!request.authenticated_by.empty()) co_await access.check_login();
  co_return access;
}

// Compares stored hashes: logging in again would count an outdated password as a guess, once for each open request.
Task<std::optional<Authentication>> AccessRecheck::check_password() {
  const auto account = co_await request_.node.authenticator().find(request_.call, *request_.author.user.name);
  if (!account || account->conflicted) co_return std::nullopt;
  if (!credential_) credential_ = account->credential;
  if (account->credential->hash() != credential_->hash()) co_return std::nullopt;
  Authentication login;
  login.user.roles = account->roles;
  login.expires = account->expires;
  co_return login;
}

Task<void> AccessRecheck::check_login() {
  const auto settings = request_.node.authenticator().settings();
  const auto handler = std::ranges::find(settings->handlers, request_.authenticated_by, name_of);
  std::optional<Authentication> login;
  if (handler != settings->handlers.end()) {
    // A token's signature is slow to verify, and only new settings can change the outcome.
    if (*handler == AuthenticationHandler::jwt && settings == settings_) co_return;
    auto checking =
        *handler == AuthenticationHandler::basic ? check_password() : authenticate_again(request_, *settings, *handler);
    try {
      login = co_await checking;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unauthorized && error.kind() != ErrorKind::invalid) throw;
    }
  }
  settings_ = settings;
  expires_ = login ? login->expires : WallTime();
  if (login) request_.author.user.roles = std::move(login->user.roles);
}

Task<bool> AccessRecheck::holds() {
  if (!request_.authenticated_by.empty()) {
    // The account lookup gets its own timeout, and the request's deadline is restored afterwards.
    const auto deadline = request_.call.budget().deadline();
    request_.reset_deadline();
    co_await check_login();
    request_.call.budget().set_deadline(deadline);
  }
  co_return request_.node.time().wall() < expires_&& is_authorised(request_);
}

Deadline AccessRecheck::ends_at() const {
  if (expires_ == WallTime::max()) return Deadline::max();
  const auto& time = request_.node.time();
  return time.now() + std::clamp(expires_ - time.wall(), std::chrono::milliseconds(0), kLongestWait);
}

ChangeSignal::Subscription AccessRecheck::on_logout(std::function<void()> callback) const {
  if (request_.authenticated_by != name_of(AuthenticationHandler::cookie)) return nullptr;
  return request_.node.authenticator().logouts().subscribe(*request_.author.user.name, std::move(callback));
}

}  // namespace sectional
