#include "server/access/access_settings.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "config/config.hpp"
#include "server/access/password_hash.hpp"
#include "server/access/password_rules.hpp"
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
    {"chttpd", "config_whitelist", ""},
    {"chttpd_auth", "secret", ""},
    {"chttpd_auth", "hash_algorithms", "sha256, sha"},
    {"chttpd_auth", "cookie_domain", ""},
    {"chttpd_auth", "same_site", ""},
    {"chttpd_auth", "x_auth_username", "X-Auth-CouchDB-UserName"},
    {"chttpd_auth", "x_auth_roles", "X-Auth-CouchDB-Roles"},
    {"chttpd_auth", "x_auth_token", "X-Auth-CouchDB-Token"},
    {"cors", "origins", ""},
    {"cors", "methods", "COPY, DELETE, GET, HEAD, OPTIONS, PATCH, POST, PUT"},
    {"cors", "headers",
     "accept, accept-language, authorization, content-encoding, content-language, content-length, content-range, "
     "content-type, destination, expires, idempotency-key, if-match, if-none-match, if-range, last-event-id, "
     "last-modified, origin, pragma, "
     "range, x-couch-full-commit, x-couch-id, x-couch-persist, x-couchdb-www-authenticate, x-requested-with"},
    {"cors", "exposed_headers",
     "content-type, cache-control, accept-ranges, content-range, etag, idempotent-replayed, location, server, "
     "x-couch-id, x-couch-request-id, x-couch-update-newrev"},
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

std::string domain_attribute(const std::string& domain) {
  if (domain.find_first_of("; \t") != std::string::npos) {
    throw std::invalid_argument("Setting chttpd_auth/cookie_domain must be a domain name.");
  }
  return domain.empty() ? "" : "; Domain=" + domain;
}

std::string same_site_attribute(const std::string& same_site) {
  if (same_site.empty()) return "";
  for (const std::string mode : {"None", "Lax", "Strict"}) {
    if (lower_case(mode) == lower_case(same_site)) return "; SameSite=" + mode;
  }
  throw std::invalid_argument("Setting chttpd_auth/same_site must be one of none, lax, strict.");
}

std::vector<Digest> parse_digests(std::string_view list) {
  const auto names = split_setting_list(list);
  std::vector<Digest> digests;
  for (const auto& name : names) {
    if (const auto digest = digest_named(name)) digests.push_back(*digest);
  }
  if (digests.empty() || digests.size() < names.size()) {
    throw std::invalid_argument(
        "Setting chttpd_auth/hash_algorithms must list some of sha, sha224, sha256, sha384, sha512.");
  }
  return digests;
}

std::optional<std::vector<SettingName>> parse_whitelist(std::string_view list) {
  const auto bad = [] {
    return std::invalid_argument("Setting chttpd/config_whitelist must be a list such as [{log, level}, cors].");
  };
  list = trim(list);
  if (list.empty()) return std::nullopt;
  if (!list.starts_with('[') || !list.ends_with(']')) throw bad();
  std::vector<SettingName> names;
  for (const auto& item : split_setting_list(list.substr(1, list.size() - 2))) {
    const auto parts = split_setting_tuple(item);
    if (parts.empty() || parts.size() > 2 || parts[0].find_first_of("{}") != std::string::npos) throw bad();
    names.push_back(current_name({parts[0], parts.size() == 2 ? parts[1] : ""}));
  }
  return names;
}

const SettingName kUsersDatabaseName{"chttpd_auth", "authentication_db"};
const SettingName kPasswordRules{"chttpd_auth", "password_regexp"};

/// Validates the password rules and the users' database's name. Writes read both from `Settings`, which takes any text.
void check_user_settings(const SettingValues& values) {
  if (const auto rules = values.find(kPasswordRules); rules != values.end()) std::ignore = PasswordRules(rules->second);
  try {
    if (const auto name = values.find(kUsersDatabaseName); name != values.end()) check_database_name(name->second);
  } catch (const Error&) {
    throw std::invalid_argument("Setting chttpd_auth/authentication_db must be the name of a database.");
  }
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
  cookie_domain = domain_attribute(text("chttpd_auth", "cookie_domain"));
  cookie_same_site = same_site_attribute(text("chttpd_auth", "same_site"));
  changeable = parse_whitelist(text("chttpd", "config_whitelist"));
  check_user_settings(values);
  proxy = {lower_case(text("chttpd_auth", "x_auth_username")), lower_case(text("chttpd_auth", "x_auth_roles")),
           lower_case(text("chttpd_auth", "x_auth_token")), parse_digests(text("chttpd_auth", "hash_algorithms"))};
  cors = {split_setting_list(lower_case(text("cors", "origins"))), split_setting_list(text("cors", "methods")),
          split_setting_list(lower_case(text("cors", "headers"))), text("cors", "exposed_headers")};
}

bool AccessSettings::knows(const SettingName& name) {
  return find_setting(name) != nullptr || name.section == "jwt_keys" || name.section == "jwt_auth" ||
         name == kUsersDatabaseName || name == kPasswordRules;
}

bool AccessSettings::may_change(const SettingName& name) const {
  return !changeable || std::ranges::any_of(*changeable, [&](const SettingName& listed) {
    return listed == name || (listed.key.empty() && listed.section == name.section);
  });
}

}  // namespace sectional
