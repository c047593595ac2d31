#include "http/middleware/authentication.hpp"

#include <fmt/chrono.h>

#include <algorithm>

#include "base/text.hpp"
#include "server/access/authenticator.hpp"
#include "server/access/session_token.hpp"
#include "server/access/setting_list.hpp"

namespace sectional {
namespace {

using Login = std::optional<Authentication>;

enum class Renewal { if_due, never };

std::chrono::milliseconds session_life(const Request& request) {
  return std::chrono::seconds(request.settings.session_timeout_s());
}

/// `expires` is when the credential expires. The login ends then, or when the account expires if that is sooner.
Login login_of(const Account& account, WallTime expires) {
  return Authentication{{account.name, account.roles}, std::min(expires, account.expires)};
}

/// The credentials in the `Authorization` header, if it uses the given scheme.
std::optional<std::string_view> credentials_of(const RequestHead& head, std::string_view lower_case_scheme) {
  const auto header = head.header("authorization");
  const auto space = header.find(' ');
  if (space == std::string_view::npos || lower_case(header.substr(0, space)) != lower_case_scheme) return std::nullopt;
  return trim(header.substr(space));
}

Task<Login> by_password(Request& request) {
  const auto login = from_base64(credentials_of(request.head, "basic").value_or("")).value_or("");
  const auto colon = login.find(':');
  if (colon == std::string::npos) co_return std::nullopt;
  const std::string_view text = login;
  const auto account = co_await log_in(request, text.substr(0, colon), text.substr(colon + 1));
  co_return login_of(*account, WallTime::max());
}

std::string_view session_cookie_of(const RequestHead& head) {
  for (const auto& [name, value] : cookies_of(head)) {
    if (name == kSessionCookie) return value;
  }
  return {};
}

/// A damaged cookie must not keep a browser from logging in or out.
bool logs_in_or_out(const Request& request) {
  const auto& path = request.target.segments;
  const auto& method = request.head.method;
  return path.size() == 1 && path[0] == "_session" && (method == "POST" || method == "DELETE");
}

// Cloudant's SDK needs a `;` after the value, and after `Expires` or `Max-Age`.
void set_cookie(Request& request, const AccessSettings& settings, std::string_view value, std::string_view expiry) {
  // The pages of another site can use the session only if their browser sends the cookie along.
  const bool is_shared = request.settings.enable_cors.is("true") && request.settings.cors_credentials.is("true");
  const auto same_site = settings.cookie_same_site.empty() && !is_shared ? "; SameSite=Lax" : settings.cookie_same_site;
  request.cookie = fmt::format("{}={}; Version=1{}; Path=/; HttpOnly{}{}{}", kSessionCookie, value, expiry,
                               request.is_secure() ? "; Secure" : "", settings.cookie_domain, same_site);
}

void issue_token(Request& request, const AccessSettings& settings, const Account& account, std::string_view session) {
  const auto now = request.node.time().wall();
  const auto life = std::chrono::floor<std::chrono::seconds>(session_life(request));
  const auto expiry = fmt::format("; Expires={:%a, %d-%b-%Y %H:%M:%S} GMT; Max-Age={}",
                                  fmt::gmtime(std::chrono::system_clock::to_time_t(now + life)), life.count());
  set_cookie(request, settings, SessionToken::issue(account, session, settings.secret, now),
             request.settings.persistent_cookies.is("true") ? expiry : "");
}

/// The token's account, or null if the token is not genuine or its session was logged out. Expiry is not checked here.
Task<SharedAccount> owner_of(Request& request, const AccessSettings& settings, const SessionToken& token) {
  if (token.is_couchdbs && !request.settings.couchdb_cookies.is("true")) co_return nullptr;
  auto& authenticator = request.node.authenticator();
  auto account = co_await authenticator.find(request.call, token.name);
  if (!account || !token.is_signed_for(*account, settings.secret)) co_return nullptr;
  if (authenticator.logouts().has_ended(token)) co_return nullptr;
  co_return account;
}

Task<Login> by_cookie(Request& request, const AccessSettings& settings, std::string_view cookie, Renewal renewal) {
  const auto token = SessionToken::parse(cookie);
  if (!token) throw Error::bad_request("Malformed AuthSession cookie. Please clear your cookies.");
  const auto life = session_life(request);
  const auto age = request.node.time().wall() - token->issued;
  if (age >= life) co_return std::nullopt;
  const auto account = co_await owner_of(request, settings, *token);
  if (!account || account->conflicted) co_return std::nullopt;
  if (renewal == Renewal::if_due && age > life / 10) issue_token(request, settings, *account, token->session);
  co_return login_of(*account, token->issued + life);
}

Login by_token(Request& request, const AccessSettings& settings) {
  const auto token = credentials_of(request.head, "bearer");
  if (!token) return std::nullopt;
  request.tried_login.emplace();
  auto login = settings.jwt.verify(*token, request.node.time().wall());
  request.tried_login.reset();
  return login;
}

Login by_proxy(const Request& request, const AccessSettings& settings) {
  const auto name = request.head.header(settings.proxy.user);
  if (name.empty()) return std::nullopt;
  const auto is_signed = [&](Digest digest) {
    return secrets_equal(to_hex(hmac(digest, settings.secret, name)), request.head.header(settings.proxy.token));
  };
  if (request.settings.proxy_use_secret.is("true") && std::ranges::none_of(settings.proxy.digests, is_signed)) {
    return std::nullopt;
  }
  const auto roles = request.head.header(settings.proxy.roles);
  if (!is_utf8(name) || !is_utf8(roles)) throw Error::bad_request("A proxy's user name and roles must be valid UTF-8.");
  return Authentication{{std::string(name), split_setting_list(roles), true}};
}

Task<Login> by_handler(Request& request, const AccessSettings& settings, AuthenticationHandler handler,
                       Renewal renewal) {
  if (handler == AuthenticationHandler::basic) co_return co_await by_password(request);
  if (handler == AuthenticationHandler::jwt) co_return by_token(request, settings);
  if (handler == AuthenticationHandler::proxy) co_return by_proxy(request, settings);
  const auto cookie = session_cookie_of(request.head);
  if (cookie.empty() || logs_in_or_out(request)) co_return std::nullopt;
  co_return co_await by_cookie(request, settings, cookie, renewal);
}

}  // namespace

Task<SharedAccount> log_in(Request& request, std::string_view name, std::string_view password) {
  request.tried_login = name;
  auto account =
      co_await request.node.authenticator().log_in(request.call, request.exchange.peer().address, name, password);
  request.tried_login.reset();
  co_return account;
}

Task<void> authenticate(Request& request) {
  if (const auto& user = request.exchange.peer().user) {
    request.author.user = *user;
    co_return;
  }
  const auto settings = request.node.authenticator().settings();
  for (const auto handler : settings->handlers) {
    auto login = co_await by_handler(request, *settings, handler, Renewal::if_due);
    if (!login) continue;
    request.author.user = std::move(login->user);
    request.authenticated_by = name_of(handler);
    break;
  }
}

Task<std::optional<Authentication>> authenticate_again(Request& request, const AccessSettings& settings,
                                                       AuthenticationHandler handler) {
  return by_handler(request, settings, handler, Renewal::never);
}

void start_session(Request& request, const Account& account) {
  issue_token(request, *request.node.authenticator().settings(), account,
              SessionToken::new_session(request.node.time().wall()));
}

void clear_session_cookie(Request& request) {
  set_cookie(request, *request.node.authenticator().settings(), "", "; Max-Age=0");
}

// An expired token also ends its session, since a renewed token of that session may still be in use.
Task<void> log_out(Request& request) {
  const auto token = SessionToken::parse(session_cookie_of(request.head));
  if (!token) co_return;
  auto& authenticator = request.node.authenticator();
  const auto settings = authenticator.settings();
  const auto account = co_await owner_of(request, *settings, *token);
  if (!account) co_return;
  co_await request.call.offload([&](Budget& /*budget*/) {
    authenticator.logouts().end(*token, request.node.time().wall(), session_life(request));
  });
}

std::vector<std::pair<std::string_view, std::string_view>> cookies_of(const RequestHead& head) {
  std::vector<std::pair<std::string_view, std::string_view>> cookies;
  for (const auto& [header, list] : head.headers) {
    if (header != "cookie") continue;
    for_each_piece(list, ';', [&](std::string_view pair) {
      const auto equals = pair.find('=');
      if (equals == std::string_view::npos) return;
      auto value = trim(pair.substr(equals + 1));
      if (value.size() >= 2 && value.front() == '"' && value.back() == '"') value = value.substr(1, value.size() - 2);
      cookies.emplace_back(trim(pair.substr(0, equals)), value);
    });
  }
  return cookies;
}

}  // namespace sectional
