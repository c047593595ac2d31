#include "server/access/user_documents.hpp"

#include <array>
#include <set>

#include "base/json/json_writer.hpp"
#include "base/near_miss.hpp"
#include "base/text.hpp"
#include "base/timestamp.hpp"
#include "config/settings.hpp"
#include "server/rights/security.hpp"

namespace sectional {
namespace {

constexpr std::string_view kIdPrefix = "org.couchdb.user:";
/// An API key's password is 192 random bits, which a slow hash would make no harder to guess.
constexpr int kApiKeyIterations = 1;

std::set<std::string> roles_of(JsonView body) {
  const auto roles = body["roles"].strings();
  return {roles.begin(), roles.end()};
}

bool is_reserved_role(std::string_view role) {
  return role.starts_with('_') && role != kMetricsRole;
}

// Each `_fault` function says what is wrong, or returns the empty string.

std::string identity_fault(std::string_view id, JsonView body) {
  if (!body["type"].equals("user")) return "A user's `type` must be \"user\".";
  const auto name = body["name"].string_or("");
  if (name.empty()) return "A user needs a `name`, a string.";
  if (id != user_document_id(name)) return "A user's id must be org.couchdb.user: and then the user's name.";
  if (name.starts_with('_') || name.find(':') != std::string::npos) {
    return "A user's name must not start with an underscore or hold a colon.";
  }
  if (!body["roles"].is_array()) return "A user needs `roles`, an array of strings.";
  for (const auto role : body["roles"].elements()) {
    if (!role.is_string()) return "A user's `roles` must all be strings.";
    if (is_reserved_role(role.as_string()))
      return "Roles that start with an underscore, other than _metrics, are reserved for the server.";
  }
  return "";
}

std::string password_fault(JsonView body, const Settings& settings) {
  if (const auto password = body["password"]; password && !password.is_null()) {
    return password.is_string() ? "" : "A user's `password` must be a string.";
  }
  if (!body["password_sha"] && !body["derived_key"]) return "";
  const auto hash = PasswordHash::of_user(body);
  if (!hash) return "A password hash needs `password_sha` and `salt`, or the members of the pbkdf2 scheme.";
  const auto most = std::max(settings.max_password_iterations(), settings.password_iterations());
  if (static_cast<std::uint64_t>(hash->iterations) <= most) return "";
  return "A password hash may have at most " + std::to_string(most) + " iterations (chttpd_auth/max_iterations).";
}

/// A misspelt `password` would be stored in the clear. A member that the document has already is left alone.
std::string misspelling_fault(JsonView body, JsonView before) {
  constexpr std::array<std::string_view, 1> kPassword{"password"};
  for (const auto& member : body.members()) {
    const auto name = member.name.as_string();
    if (near_miss(name, kPassword) && !before[name]) {
      return "A user's `" + excerpt(name) + "` would be stored in the clear. Did you mean `password`?";
    }
  }
  return "";
}

/// The `expires` member of an API key that has an expiry. For any other document, a missing value.
JsonView expiry_of(JsonView body) {
  const auto expires = body["api_key"].is_true() ? body["expires"] : JsonView();
  return expires.is_null() ? JsonView() : expires;
}

std::string expiry_fault(JsonView body) {
  const auto expires = expiry_of(body);
  if (!expires || parse_expiry(expires)) return "";
  return "An API key's `expires` must be a date such as \"2030-01-31T12:00:00Z\", or seconds since 1970.";
}

/// The rules for a user who is not an admin. A revision that does not follow the winner would make a conflict, and
/// could so take over the account.
std::string self_service_fault(const Edit& edit, const Document* current) {
  if (edit.mode == EditMode::replicated) return "Only an admin may write users with `new_edits=false`.";
  if (current != nullptr && (edit.revisions.empty() || edit.revisions.newest() != current->revision)) {
    return "Only an admin may edit a revision of a user that is not the current one.";
  }
  if (edit.deleted) return "";
  const JsonView body(edit.body);
  const auto before = current != nullptr ? JsonView(current->body) : JsonView();
  if (body["api_key"].is_true() != before["api_key"].is_true() || expiry_of(body).text() != expiry_of(before).text()) {
    return "Only an admin may make an API key, or change when it expires.";
  }
  return roles_of(body) == roles_of(before) ? "" : "Only an admin may set or change a user's roles.";
}

}  // namespace

bool is_users_database(std::string_view name, const Settings& settings) {
  const auto last_part = name.substr(name.rfind('/') + 1);
  return last_part == kUsersDatabase || last_part == settings.users_database_suffix() ||
         name == settings.users_database();
}

std::string user_document_id(std::string_view name) {
  return std::string(kIdPrefix).append(name);
}

std::shared_ptr<Account> account_of(const Document& document) {
  const JsonView body(document.body);
  auto hash = PasswordHash::of_user(body);
  if (document.deleted || !hash) return nullptr;
  auto account = std::make_shared<Account>();
  account->name = document.id.substr(kIdPrefix.size());
  account->roles = body["roles"].strings();
  // The document may predate its database's use for logins, when anyone could give themselves `_admin`.
  std::erase_if(account->roles, is_reserved_role);
  account->is_api_key = body["api_key"].is_true();
  if (const auto expires = expiry_of(body)) account->expires = parse_expiry(expires).value_or(WallTime());
  account->credential = std::make_shared<Credential>(std::move(*hash));
  account->conflicted = !document.conflicts.empty();
  return account;
}

std::optional<Error> user_edit_error(const Edit& edit, const Document* current, const UserContext& user, bool is_admin,
                                     const Settings& settings) {
  const bool is_own = user.name && edit.id == user_document_id(*user.name);
  if (!is_admin && !is_own && (current != nullptr || edit.deleted)) return Error::not_found("missing");
  const JsonView body(edit.body);
  auto fault = edit.deleted ? "" : identity_fault(edit.id, body);
  if (fault.empty()) fault = password_fault(body, settings);
  if (fault.empty() && !is_admin) fault = self_service_fault(edit, current);
  if (!fault.empty()) return Error::forbidden(fault);
  if (edit.mode == EditMode::replicated) return std::nullopt;
  fault = misspelling_fault(body, current != nullptr ? JsonView(current->body) : JsonView());
  if (fault.empty() && !edit.deleted) fault = expiry_fault(body);
  if (!fault.empty()) return Error::bad_request(fault);
  return std::nullopt;
}

std::string with_hashed_password(JsonView body, const Settings& settings) {
  const auto iterations =
      static_cast<int>(std::max(settings.password_iterations(), settings.min_password_iterations()));
  return json_object([&](JsonWriter& json) {
    for (const auto& member : body.members()) {
      if (!member.name.equals("password") && !PasswordHash::is_member(member.name)) json.raw(member.text());
    }
    PasswordHash::of(body["password"].as_string(), random_uuid(), iterations).put_members(json);
  });
}

std::optional<WallTime> parse_expiry(JsonView expires) {
  // A larger number is more likely milliseconds than a date after the year 5000.
  constexpr double kMostSeconds = 1e11;
  if (expires.is_number() && expires.as_double() < kMostSeconds) return wall_time_of(expires.as_double());
  const auto seconds = expires.is_string() ? parse_timestamp(expires.as_string()) : std::nullopt;
  return seconds ? std::optional(wall_time_of(*seconds)) : std::nullopt;
}

ApiKey ApiKey::generate(JsonView roles, JsonView expires) {
  ApiKey key{"apikey-" + random_uuid(), to_hex(random_bytes(24))};
  key.edit.id = user_document_id(key.name);
  JsonWriter json(key.edit.body);
  json.begin_object().member("name", key.name).member("type", "user").member("api_key", true);
  json.key("roles").raw(roles ? roles.text() : "[]");
  if (expires) json.key("expires").raw(expires.text());
  PasswordHash::of(key.password, random_uuid(), kApiKeyIterations).put_members(json);
  json.end_object();
  return key;
}

}  // namespace sectional
