#pragma once

#include "http/request/request.hpp"
#include "server/access/account.hpp"

namespace sectional {

enum class AuthenticationHandler;
struct AccessSettings;

/// The account with this name and password. Throws if there is none, which the audit log then has as a failed login.
Task<SharedAccount> log_in(Request& request, std::string_view name, std::string_view password);

/// Sets the request's user by the first of `chttpd/authentication_handlers` that finds a login in it. A wrong password
/// or token throws. A session that has ended, or a header that no handler reads, leaves the request anonymous.
Task<void> authenticate(Request& request);

/// Checks the request's login again with `handler`, without renewing its session. Throws for a wrong password or token.
Task<std::optional<Authentication>> authenticate_again(Request& request, const AccessSettings& settings,
                                                       AuthenticationHandler handler);

/// Starts a session. The response carries its cookie, whatever its status.
void start_session(Request& request, const Account& account);
/// Makes the response clear the session cookie.
void clear_session_cookie(Request& request);
/// Ends the session of the request's cookie on every node, if it has one.
Task<void> log_out(Request& request);

/// The name and the value of each cookie.
std::vector<std::pair<std::string_view, std::string_view>> cookies_of(const RequestHead& head);

inline constexpr std::string_view kSessionCookie = "AuthSession";

}  // namespace sectional
