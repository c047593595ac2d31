#pragma once

#include <string>
#include <vector>

#include "config/config.hpp"
#include "server/access/jwt.hpp"

namespace sectional {

/// A way in which a request says who sent it.
enum class AuthenticationHandler { cookie, basic, jwt, proxy };

/// CouchDB's name for the handler: `basic` is `default`.
std::string_view name_of(AuthenticationHandler handler);

/// The settings of authentication and CORS whose values are text, parsed. It is immutable once shared.
struct AccessSettings {
  /// Throws `std::invalid_argument` with the name of the setting that is wrong.
  explicit AccessSettings(const SettingValues& values);
  /// Whether this struct reads or validates the setting.
  static bool knows(const SettingName& name);

  /// Whether `chttpd/config_whitelist` lets a request change that setting.
  bool may_change(const SettingName& name) const;

  /// In the order in which they are tried.
  std::vector<AuthenticationHandler> handlers;
  std::string secret;
  /// The cookie's `Domain` and `SameSite` attributes, each with `; ` before it, or empty if it is not set.
  std::string cookie_domain;
  std::string cookie_same_site;
  /// The items of `chttpd/config_whitelist`, if it is set. One without a key stands for its whole section.
  std::optional<std::vector<SettingName>> changeable;
  JwtVerifier jwt;

  struct Proxy {
    /// The names of the three headers, in lower case.
    std::string user;
    std::string roles;
    std::string token;
    /// The digests that the proxy's token may be made with.
    std::vector<Digest> digests;
  } proxy;

  /// All but the methods are in lower case.
  struct Cors {
    std::vector<std::string> origins;
    std::vector<std::string> methods;
    std::vector<std::string> headers;
    std::string exposed_headers;
  } cors;
};

}  // namespace sectional
