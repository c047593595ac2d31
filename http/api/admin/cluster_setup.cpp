#include <algorithm>

#include "base/text.hpp"
#include "config/config.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "server/access/authenticator.hpp"
#include "server/catalog/catalog.hpp"
#include "server/cluster/cluster.hpp"

// CouchDB's set-up wizard. A node is ready as soon as it starts, so all that is left to do is the admin and databases.

namespace sectional::handlers {
namespace {

std::vector<std::string> required_databases(JsonView list) {
  if (!list) return {"_users", "_replicator"};
  if (!list.is_array_of_strings()) throw Error::bad_request("`ensure_dbs_exist` must be an array of strings.");
  auto names = list.strings();
  for (const auto& name : names) check_database_name(name);
  return names;
}

void set_given_admin(Request& request, JsonView body) {
  const auto password = body["password"] ? body["password"] : body["password_hash"];
  if (!body["username"] && !password) return;
  if (!body["username"].is_string() || !password.is_string()) {
    throw Error::bad_request("`username` and `password` go together, and must be strings.");
  }
  const SettingName name{std::string(Admins::kSection), body["username"].as_string()};
  if (!request.node.authenticator().settings()->may_change(name)) {
    throw Error::invalid("modification_not_allowed", "The admins are not in chttpd/config_whitelist.");
  }
  request.node.change_setting(name, password.as_string());
}

}  // namespace

Task<Response> get_cluster_setup(Request& request) {
  const auto listed = request.options().json({"ensure_dbs_exist"}).value_or("");
  const auto exists = [&](const std::string& name) { return request.node.catalog().find(name) != nullptr; };
  const bool is_done = std::ranges::all_of(required_databases(JsonView(listed)), exists);
  const auto* state = is_done ? "cluster_finished" : "cluster_enabled";
  if (request.node.cluster().is_standalone()) state = is_done ? "single_node_enabled" : "single_node_disabled";
  co_return Response::of_json(json_object([&](JsonWriter& json) { json.member("state", state); }));
}

Task<Response> post_cluster_setup(Request& request) {
  const auto body = co_await request.json_object_body();
  const auto action = body["action"].string_or("");
  const bool is_alone = request.node.cluster().is_standalone();
  if (action == "add_node" || (action == "enable_cluster" && (is_alone || body["remote_node"]))) {
    throw Error::bad_request("Nodes form a cluster through etcd. Start each with --etcd and --node.");
  }
  if (action != "enable_single_node" && action != "enable_cluster" && action != "finish_cluster") {
    throw Error::bad_request("`action` must be enable_single_node, enable_cluster or finish_cluster.");
  }
  const auto databases = required_databases(body["ensure_dbs_exist"]);
  co_await request.call.offload([&](Budget& /*budget*/) {
    set_given_admin(request, body);
    for (const auto& name : databases) request.node.catalog().ensure({name, false, request.settings.default_q()});
  });
  co_return Response::ok(201);
}

}  // namespace sectional::handlers
