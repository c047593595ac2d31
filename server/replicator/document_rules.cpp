#include "server/replicator/document_rules.hpp"

#include <algorithm>

#include "model/json_writer.hpp"
#include "server/access/security.hpp"
#include "server/database.hpp"
#include "server/replicator/spec.hpp"

namespace sectional::replicator {
namespace {

/// Requires a user with a name.
void check_ownership(const Database& database, const UserContext& user, const Edit& edit, Budget& budget) {
  const auto current = database.shard_of(edit.id)->document(edit.id, budget);
  if (current && !current->deleted && !JsonView(current->body)["owner"].equals(*user.name)) {
    throw Error::forbidden("Only its owner or a server admin may change a replication document.");
  }
  if (edit.deleted) return;
  const JsonView body(edit.body);
  const auto owner = body["owner"];
  if ((owner || edit.mode == EditMode::replicated) && !owner.equals(*user.name)) {
    throw Error::forbidden("`owner` must be your own name.");
  }
  const auto claimed = user_of(body);
  const auto is_held = [&](const std::string& role) { return std::ranges::count(user.roles, role) != 0; };
  if ((claimed.name && claimed.name != user.name) || !std::ranges::all_of(claimed.roles, is_held)) {
    throw Error::forbidden("`user_ctx` may hold only your own name and roles.");
  }
}

void add_members(Edit& edit, const UserContext& user, const Spec& spec) {
  const JsonView body(edit.body);
  std::string members;
  JsonWriter json(members);
  if (!body["owner"]) json.member("owner", *user.name);
  if (!body["user_ctx"] && spec.uses_rights()) {
    // An admin who saves someone else's document lends it no rights.
    const auto owner = body["owner"];
    const bool is_own = !owner.is_string() || owner.equals(*user.name);
    json.key("user_ctx").raw(user_context_json(is_own ? user : UserContext{owner.as_string()}));
  }
  if (!members.empty()) edit.body.insert(edit.body.size() - 1, "," + members);
}

Spec parse_or_forbid(JsonView body) {
  try {
    return Spec::parse(body, {});
  } catch (const Error& error) {
    throw Error::forbidden(error.reason());
  }
}

/// Null for one that cannot be read, since any part of it may then be a secret.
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
  std::string shown;
  JsonWriter json(shown);
  json.begin_object();
  for (const auto& member : body.members()) {
    const auto name = member.name.as_string();
    if (name == "source" || name == "target") {
      put_without_login(json.key(name), member.value);
    } else if (std::ranges::count(kProxyMembers, name) == 0) {
      json.raw(member.text());
    }
  }
  json.end_object();
  return shown;
}

std::optional<Error> admit_document(const Database& database, const UserContext& user, Edit& edit, Budget& budget) {
  if (is_design_id(edit.id) || is_local_id(edit.id) || edit.mode == EditMode::purge) return std::nullopt;
  if (!user.name) return Error::unauthorized("Log in to change a replication document.");
  try {
    if (!is_server_admin(user)) check_ownership(database, user, edit, budget);
    // A replicated revision cannot be changed. If it makes no sense, it fails when its job would start.
    if (!edit.deleted && edit.mode != EditMode::replicated)
      add_members(edit, user, parse_or_forbid(JsonView(edit.body)));
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

UserContext user_of(JsonView document) {
  const auto context = document["user_ctx"];
  UserContext user;
  if (context["name"].is_string()) user.name = context["name"].as_string();
  for (const auto role : context["roles"].elements()) {
    if (role.is_string()) user.roles.push_back(role.as_string());
  }
  return user;
}

}  // namespace sectional::replicator
