#pragma once

#include <string>
#include <vector>

#include "config/config.hpp"
#include "server/access/jwt.hpp"

namespace sectional {

/// A way in which a request says who sent it.
enum class AuthenticationHandler { cookie, basic, jwt, proxy };

/// As CouchDB names it: `basic` is `default`.
std::string_view name_of(AuthenticationHandler handler);

/// The settings of authentication and CORS whose values are text, parsed. It is immutable once shared.
struct AccessSettings {
  /// Throws `std::invalid_argument` with the name of the setting that is wrong.
  explicit AccessSettings(const SettingValues& values);
  /// Whether it is read here or by the TLS listener.
  static bool knows(const SettingName& name);

  /// In the order in which they are tried.
  std::vector<AuthenticationHandler> handlers;
  std::string secret;
  /// Each with `; ` before it.
  std::string cookie_attributes;
  JwtVerifier jwt;

  /// The names of headers, in lower case.
  struct Proxy {
    std::string user;
    std::string roles;
    std::string token;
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
