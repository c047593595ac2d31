#include "server/access/access_settings.hpp"

#include <algorithm>
#include <array>

#include "model/text.hpp"
#include "server/access/setting_list.hpp"

namespace sectional {
namespace {

struct TextDefault {
  std::string_view section;
  std::string_view key;
  std::string_view default_text;
};

constexpr auto kTextSettings = std::to_array<TextDefault>({
    {"chttpd", "authentication_handlers", "cookie, default"},
    {"chttpd_auth", "secret", ""},
    {"chttpd_auth", "cookie_domain", ""},
    {"chttpd_auth", "same_site", ""},
    {"chttpd_auth", "x_auth_username", "X-Auth-CouchDB-UserName"},
    {"chttpd_auth", "x_auth_roles", "X-Auth-CouchDB-Roles"},
    {"chttpd_auth", "x_auth_token", "X-Auth-CouchDB-Token"},
    {"cors", "origins", ""},
    {"cors", "methods", "COPY, DELETE, GET, HEAD, OPTIONS, POST, PUT"},
    {"cors", "headers",
     "accept, accept-language, authorization, content-encoding, content-language, content-length, content-range, "
     "content-type, destination, expires, if-match, if-none-match, last-event-id, last-modified, origin, pragma, "
     "range, x-couch-full-commit, x-couch-id, x-couch-persist, x-couchdb-www-authenticate, x-requested-with"},
    {"cors", "exposed_headers",
     "content-type, cache-control, accept-ranges, content-range, etag, location, server, x-couch-id, "
     "x-couch-request-id, x-couch-update-newrev"},
});

const TextDefault* find_setting(const SettingName& name) {
  const auto* found = std::ranges::find_if(
      kTextSettings, [&](const TextDefault& known) { return known.section == name.section && known.key == name.key; });
  return found == kTextSettings.end() ? nullptr : found;
}

std::string text_of(const SettingValues& values, const SettingName& name) {
  const auto found = values.find(name);
  return found != values.end() ? found->second : std::string(find_setting(name)->default_text);
}

/// Each item is a name, or as in CouchDB `{chttpd_auth, NAME_authentication_handler}`.
std::vector<AuthenticationHandler> parse_handlers(std::string_view list) {
  using enum AuthenticationHandler;
  constexpr std::array kAll{cookie, basic, jwt, proxy};
  const auto bad = [] {
    return std::invalid_argument(
        "Setting chttpd/authentication_handlers must list some of cookie, default, jwt, proxy.");
  };
  std::vector<AuthenticationHandler> handlers;
  for (const auto& item : split_setting_list(list)) {
    const auto parts = split_setting_tuple(item);
    const auto name = parts.empty() ? "" : parts.back().substr(0, parts.back().find("_authentication_handler"));
    const auto* found = std::ranges::find(kAll, name, name_of);
    if (found == kAll.end()) throw bad();
    handlers.push_back(*found);
  }
  if (handlers.empty()) throw bad();
  return handlers;
}

std::string cookie_attributes_of(const std::string& domain, const std::string& same_site) {
  if (domain.find_first_of("; \t") != std::string::npos) {
    throw std::invalid_argument("Setting chttpd_auth/cookie_domain must be a domain name.");
  }
  auto attributes = domain.empty() ? "" : "; Domain=" + domain;
  if (same_site.empty()) return attributes;
  for (const auto* mode : {"None", "Lax", "Strict"}) {
    if (lower_case(mode) == lower_case(same_site)) return attributes + "; SameSite=" + mode;
  }
  throw std::invalid_argument("Setting chttpd_auth/same_site must be one of none, lax, strict.");
}

}  // namespace

std::string_view name_of(AuthenticationHandler handler) {
  constexpr std::array kNames{"cookie", "default", "jwt", "proxy"};
  return kNames.at(static_cast<std::size_t>(handler));
}

AccessSettings::AccessSettings(const SettingValues& values) : jwt(values) {
  const auto text = [&](const char* section, const char* key) { return text_of(values, {section, key}); };
  handlers = parse_handlers(text("chttpd", "authentication_handlers"));
  secret = text("chttpd_auth", "secret");
  if (secret.empty()) throw std::invalid_argument("Setting chttpd_auth/secret must not be empty or removed.");
  cookie_attributes = cookie_attributes_of(text("chttpd_auth", "cookie_domain"), text("chttpd_auth", "same_site"));
  proxy = {lower_case(text("chttpd_auth", "x_auth_username")), lower_case(text("chttpd_auth", "x_auth_roles")),
           lower_case(text("chttpd_auth", "x_auth_token"))};
  cors = {split_setting_list(lower_case(text("cors", "origins"))), split_setting_list(text("cors", "methods")),
          split_setting_list(lower_case(text("cors", "headers"))), text("cors", "exposed_headers")};
}

bool AccessSettings::knows(const SettingName& name) {
  const auto is = [&](std::string_view section, std::initializer_list<std::string_view> keys) {
    return name.section == section && std::ranges::find(keys, name.key) != keys.end();
  };
  return find_setting(name) != nullptr || name.section == "jwt_keys" ||
         is("jwt_auth", {"required_claims", "roles_claim_name", "roles_claim_path"}) ||
         is("ssl", {"cert_file", "key_file", "password"});
}

}  // namespace sectional
