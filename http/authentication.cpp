#include "http/authentication.hpp"

#include <fmt/chrono.h>

#include <algorithm>

#include "model/text.hpp"
#include "server/access/authenticator.hpp"
#include "server/access/session_token.hpp"
#include "server/access/setting_list.hpp"

namespace sectional {
namespace {

using Login = std::optional<UserContext>;

SessionToken::Time wall_time() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

/// What follows the scheme in `Authorization`, if it is that scheme.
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
  const auto account = co_await request.node.authenticator().log_in(request.call, request.exchange.peer().address,
                                                                    text.substr(0, colon), text.substr(colon + 1));
  co_return UserContext{account->name, account->roles};
}

std::string_view session_cookie_of(const Request& request) {
  // A damaged cookie must not keep a browser from logging in or out.
  const auto& path = request.target.segments;
  const auto& method = request.head.method;
  if (path.size() == 1 && path[0] == "_session" && (method == "POST" || method == "DELETE")) return {};
  for (const auto& [name, value] : cookies_of(request.head)) {
    if (name == kSessionCookie) return value;
  }
  return {};
}

Task<Login> by_cookie(Request& request, const AccessSettings& settings, std::string_view cookie) {
  const auto token = SessionToken::parse(cookie);
  if (!token) throw Error::bad_request("Malformed AuthSession cookie. Please clear your cookies.");
  const std::chrono::milliseconds life = std::chrono::seconds(request.settings.session_timeout_s());
  const auto age = wall_time() - token->issued;
  if (age >= life) co_return std::nullopt;
  const auto account = co_await request.node.authenticator().find(request.call, token->name);
  if (!account || account->conflicted || !token->is_signed_for(*account, settings.secret)) co_return std::nullopt;
  if (age > life / 10) start_session(request, *account);
  co_return UserContext{account->name, account->roles};
}

Login by_token(const Request& request, const AccessSettings& settings) {
  const auto token = credentials_of(request.head, "bearer");
  if (!token) return std::nullopt;
  return settings.jwt.verify(*token, std::chrono::system_clock::now());
}

Login by_proxy(const Request& request, const AccessSettings& settings) {
  const auto name = request.head.header(settings.proxy.user);
  if (name.empty()) return std::nullopt;
  const auto is_signed = [&](Digest digest) {
    return secrets_equal(to_hex(hmac(digest, settings.secret, name)), request.head.header(settings.proxy.token));
  };
  if (request.settings.proxy_use_secret.is("true") && !is_signed(Digest::sha256) && !is_signed(Digest::sha1)) {
    return std::nullopt;
  }
  const auto roles = request.head.header(settings.proxy.roles);
  if (!is_utf8(name) || !is_utf8(roles)) throw Error::bad_request("A proxy's user name and roles must be valid UTF-8.");
  return UserContext{std::string(name), split_setting_list(roles), true};
}

// Cloudant's SDK needs a `;` after the value, and after `Expires` or `Max-Age`.
void set_cookie(Request& request, const AccessSettings& settings, std::string_view value, std::string_view expiry) {
  request.cookie = fmt::format("{}={}; Version=1{}; Path=/; HttpOnly{}{}", kSessionCookie, value, expiry,
                               request.is_secure() ? "; Secure" : "", settings.cookie_attributes);
}

}  // namespace

Task<void> authenticate(Request& request) {
  if (const auto& user = request.exchange.peer().user) {
    request.author.user = *user;
    co_return;
  }
  const auto settings = request.node.authenticator().settings();
  for (const auto handler : settings->handlers) {
    Login login;
    if (handler == AuthenticationHandler::basic) {
      login = co_await by_password(request);
    } else if (handler == AuthenticationHandler::jwt) {
      login = by_token(request, *settings);
    } else if (handler == AuthenticationHandler::proxy) {
      login = by_proxy(request, *settings);
    } else if (const auto cookie = session_cookie_of(request); !cookie.empty()) {
      login = co_await by_cookie(request, *settings, cookie);
    }
    if (!login) continue;
    request.author.user = std::move(*login);
    request.authenticated_by = name_of(handler);
    break;
  }
}

void start_session(Request& request, const Account& account) {
  const auto settings = request.node.authenticator().settings();
  const auto now = wall_time();
  const std::chrono::seconds life(request.settings.session_timeout_s());
  const auto expiry = fmt::format("; Expires={:%a, %d-%b-%Y %H:%M:%S} GMT; Max-Age={}",
                                  fmt::gmtime(std::chrono::system_clock::to_time_t(now + life)), life.count());
  set_cookie(request, *settings, SessionToken::issue(account, settings->secret, now),
             request.settings.persistent_cookies.is("true") ? expiry : "");
}

void end_session(Request& request) {
  set_cookie(request, *request.node.authenticator().settings(), "", "; Max-Age=0");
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
