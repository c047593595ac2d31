#pragma once

#include "http/request.hpp"

namespace sectional {

struct Account;

/// Sets the request's user by the first of `chttpd/authentication_handlers` that finds a login in it. A wrong password
/// or token throws. A session that has ended, or a header that no handler reads, leaves the request anonymous.
Task<void> authenticate(Request& request);

/// Makes the answer start a session, whatever its status.
void start_session(Request& request, const Account& account);
/// Makes the answer clear the session's cookie.
void end_session(Request& request);

/// The name and the value of each cookie.
std::vector<std::pair<std::string_view, std::string_view>> cookies_of(const RequestHead& head);

inline constexpr std::string_view kSessionCookie = "AuthSession";

}  // namespace sectional
