#include "server/replication_spec/document_rules.hpp"

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "server/catalog/database.hpp"
#include "server/replication_spec/job_rights.hpp"
#include "server/rights/security.hpp"

namespace sectional::replicator {
namespace {

/// The member that keeps the roles of an owner who logged in with a token or through a proxy. Its presence says that
/// the owner has no account.
constexpr std::string_view kOwnerRoles = "owner_roles";

UserContext user_of(JsonView document) {
  const auto context = document["user_ctx"];
  UserContext user{.roles = context["roles"].strings()};
  if (context["name"].is_string()) user.name = context["name"].as_string();
  return user;
}

/// The owner gets `_admin` here, and loses it before the job runs unless their account has it. Only a server admin can
/// store a document that has no owner.
UserContext owner_of(JsonView document) {
  UserContext owner{.roles = {std::string(kAdminRole)}};
  if (document["owner"].is_string()) owner.name = document["owner"].as_string();
  if (const auto roles = document[kOwnerRoles]) {
    owner.roles = roles.strings();
    owner.external = true;
  }
  return owner;
}

/// Throws `forbidden` if a named user who is not a server admin edits another's document, or claims another's name or
/// roles. `stored` is the body of the live winner, if there is one.
void check_ownership(JsonView stored, const UserContext& user, const Edit& edit) {
  if (stored && !stored["owner"].equals(*user.name)) {
    throw Error::forbidden("Only its owner or a server admin may change a replication document.");
  }
  if (edit.deleted) return;
  const JsonView body(edit.body);
  const bool is_replicated = edit.mode == EditMode::replicated;
  const auto owner = body["owner"];
  if ((owner || is_replicated) && !owner.equals(*user.name)) throw Error::forbidden("`owner` must be your own name.");
  const auto claimed = user_of(body);
  const auto is_held = [&](const std::string& role) { return std::ranges::count(user.roles, role) != 0; };
  if ((claimed.name && claimed.name != user.name) || !std::ranges::all_of(claimed.roles, is_held)) {
    throw Error::forbidden("`user_ctx` may hold only your own name and roles.");
  }
  const auto owner_roles = body[kOwnerRoles];
  if (is_replicated && owner_roles && !(user.external && std::ranges::all_of(owner_roles.strings(), is_held))) {
    throw Error::forbidden("`owner_roles` may hold only the roles of your token.");
  }
}

/// Whether to drop the `_replication_state` that an edit usually repeats from the revision it read. A failed job gets
/// another try, and a completed one runs again if it now asks for something else.
bool is_state_outdated(JsonView stored, JsonView edited) {
  const auto state = stored["_replication_state"];
  if (!state) return false;
  const auto differs = [&](std::string_view name) { return stored[name].text() != edited[name].text(); };
  return state.equals("failed") ? !differs("_replication_state") : std::ranges::any_of(kSpecMembers, differs);
}

std::string body_to_store(JsonView body, JsonView stored, const UserContext& user, const Spec& spec) {
  const auto owner = body["owner"];
  const bool is_own = !owner.is_string() || owner.equals(*user.name);
  const bool drops_state = is_state_outdated(stored, body);
  return json_object([&](JsonWriter& json) {
    for (const auto& member : body.members()) {
      const auto name = member.name.as_string();
      const bool is_replaced = is_own && (name == "owner" || name == kOwnerRoles);
      if (!is_replaced && !(drops_state && name.starts_with("_replication_"))) json.raw(member.text());
    }
    if (is_own) json.member("owner", *user.name);
    if (is_own && user.external) json.key(kOwnerRoles).array_of(user.roles);
    if (!body["user_ctx"] && spec.uses_rights()) {
      // An admin who saves someone else's document lends it no rights.
      json.key("user_ctx").raw(user_context_json(is_own ? user : UserContext{owner.as_string()}));
    }
  });
}

/// Throws `forbidden` for an invalid replication. A replicated revision cannot be corrected, so an invalid one is
/// stored, and fails when its job would start.
std::optional<Spec> parse_or_forbid(const Edit& edit) {
  try {
    return spec_of(JsonView(edit.body));
  } catch (const Error& error) {
    if (edit.mode == EditMode::replicated) return std::nullopt;
    throw Error::forbidden(error.reason());
  }
}

/// Writes an endpoint without its credentials. One that cannot be parsed becomes null, since any part may be a secret.
void put_without_login(JsonWriter& json, JsonView given) {
  std::string address;
  try {
    const auto endpoint = Endpoint::parse(given, "");
    address = endpoint.is_local() ? endpoint.label : endpoint.origin + endpoint.path();
  } catch (const Error&) {
    json.null();
    return;
  }
  given.is_object() ? json.begin_object().member("url", address).end_object() : json.value(address);
}

}  // namespace

std::string body_shown_to(const UserContext& user, JsonView body) {
  if (user.name && body["owner"].equals(*user.name)) return std::string(body.text());
  return json_object([&](JsonWriter& json) {
    for (const auto& member : body.members()) {
      const auto name = member.name.as_string();
      if (name == "source" || name == "target") {
        put_without_login(json.key(name), member.value);
      } else if (std::ranges::count(kProxyMembers, name) == 0) {
        json.raw(member.text());
      }
    }
  });
}

std::optional<Error> admit_document(const Database& database, const UserContext& user, Edit& edit, Budget& budget) {
  if (is_design_id(edit.id) || is_local_id(edit.id) || edit.mode == EditMode::purge) return std::nullopt;
  if (!user.name) return Error::unauthorized("Log in to change a replication document.");
  try {
    const auto current = database.shard_of(edit.id)->document(edit.id, budget);
    const auto stored = current && !current->deleted ? JsonView(current->body) : JsonView();
    if (!is_server_admin(user)) check_ownership(stored, user, edit);
    const auto spec = edit.deleted ? std::nullopt : parse_or_forbid(edit);
    if (!spec) return std::nullopt;
    if (auto error = url_error(*spec, user, database.settings())) return error;
    if (edit.mode != EditMode::replicated) edit.body = body_to_store(JsonView(edit.body), stored, user, *spec);
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

Spec spec_of(JsonView document) {
  auto spec = Spec::parse(document, user_of(document));
  spec.check_partitions();
  spec.owner = owner_of(document);
  // Without an endpoint on this server, the user's rights are never used, and the name is only for display.
  if (spec.owner.name && !spec.uses_rights()) spec.user.name = spec.owner.name;
  spec.user.external = spec.owner.external && spec.user.name == spec.owner.name;
  return spec;
}

}  // namespace sectional::replicator
