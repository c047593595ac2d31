#include <array>

#include "base/json/json_writer.hpp"
#include "base/near_miss.hpp"
#include "base/text.hpp"
#include "http/api/common/writing.hpp"
#include "http/routing/handlers.hpp"
#include "server/access/user_documents.hpp"
#include "server/catalog/catalog.hpp"

namespace sectional::handlers {
namespace {

constexpr std::array<std::string_view, 2> kMembers{"roles", "expires"};

/// Refuses misspelled members and synonyms of `expires`: ignoring one would create a key that never expires.
void check_member_name(const std::string& name) {
  refuse_near_miss("member", name, kMembers);
  if (name != "expires" && (lower_case(name).starts_with("expir") || name == "exp" || name == "ttl")) {
    throw Error::bad_request("Unknown member `" + excerpt(name) + "`. Did you mean `expires`?");
  }
}

void check_roles(JsonView roles) {
  const auto malformed = [] { return Error::bad_request("`roles` must be an array of strings."); };
  if (roles && !roles.is_array()) throw malformed();
  for (const auto role : roles.elements()) {
    if (!role.is_string()) throw malformed();
    if (!role.as_string().starts_with('_')) continue;
    throw Error::bad_request("No role in `roles` may start with an underscore. To grant `" + excerpt(role.as_string()) +
                             "`, name the key under `cloudant` in a database's security object.");
  }
}

ApiKey key_for(const Request& request, JsonView body) {
  if (body && !body.is_object()) throw Error::bad_request("Request body must be a JSON object");
  for (const auto& member : body.members()) check_member_name(member.name.as_string());
  for (const auto& [name, value] : request.target.parameters) {
    if (name == "roles" || name == "expires") throw Error::bad_request("`" + name + "` belongs in the JSON body.");
  }
  const auto given = [&](std::string_view name) { return body[name].is_null() ? JsonView() : body[name]; };
  check_roles(given("roles"));
  if (given("expires") && parse_expiry(given("expires")) <= request.node.time().wall()) {
    throw Error::bad_request(
        R"(`expires` must be in the future: a date such as "2030-01-31T12:00:00Z", or seconds since 1970.)");
  }
  return ApiKey::generate(given("roles"), given("expires"));
}

}  // namespace

Task<Response> create_api_key(Request& request) {
  const auto wanted = co_await request.json_body();
  auto key = key_for(request, wanted);
  const auto& name = request.settings.users_database();
  const auto users = request.node.catalog().find(name);
  if (!users) throw Error::not_found("API keys are kept in the " + name + " database, which does not exist.");
  // The route names no database, so a cluster member may not have loaded the users database's validators yet.
  if (users->design_catalog().is_stale())
    co_await request.call.offload([&](Budget& budget) { users->design_catalog().refresh(budget); });
  auto author = request.author;
  author.may_write_documents = true;
  auto writing = write_edit(request, {*users, author}, std::move(key.edit));
  co_await writing;

  std::string body;
  JsonWriter(body)
      .begin_object()
      .member("ok", true)
      .member("key", key.name)
      .member("password", key.password)
      .end_object();
  auto response = Response::of_json(std::move(body), 201);
  response.add_header("Cache-Control", "no-store");
  co_return response;
}

}  // namespace sectional::handlers
