#include "cli/migrate/access.hpp"

#include <nlohmann/json.hpp>

#include <set>

#include "cli/common/console.hpp"

namespace sectional {
namespace {

bool is_open_to_anyone(const Remote& database) {
  return HttpClient(database.connection(), {})
      .send({.method = "GET", .target = database.endpoint().database_path})
      .ok();
}

bool names_members(JsonView security) {
  const auto members = security["members"] ? security["members"] : security["readers"];
  return members["names"].size() + members["roles"].size() > 0 || security["cloudant"] || security["partition_members"];
}

/// Whether the database holds nothing but folded ones. A missing one is created.
bool claim_for_folding(Remote& target) {
  const std::string mark = "/_local/folded";
  ensure_database(target, true);
  if (target.send({.method = "GET", .target = mark}).ok()) return true;
  const auto text = target.json("GET", "");
  const JsonView info(text);
  if (info["doc_count"].as_integer() != 0 || info["doc_del_count"].as_integer() != 0) return false;
  target.json("PUT", mark, "{}");
  return true;
}

}  // namespace

void copy_security(Remote& source, Remote& target) {
  const auto text = source.json("GET", "/_security");
  auto security = nlohmann::json::parse(text);
  if (!names_members(JsonView(text))) {
    // That is public in CouchDB unless it requires a login, and private in Cloudant.
    const bool is_public = is_open_to_anyone(source);
    security["members"] = {{"names", nlohmann::json::array()}, {"roles", nlohmann::json::array()}};
    if (!is_public) security["members"]["roles"].push_back("_admin");
    print_message(is_public ? target.label() + " is open to anyone, as its source is."
                            : target.label() + " is for admins only: its source names no members, and is not public.");
  }
  target.json("PUT", "/_security", security.dump());
}

void open_partitions_to_owners(const MigrateOptions& options, std::span<const Move> moves) {
  auto target = open_database(options.to, options.into);
  if (!claim_for_folding(target))
    return print_message(target.label() + " had documents already, so its _security stays as it is.");
  bool has_stranger = false;
  for (const auto& move : moves) {
    if (!move.partition) continue;
    const auto security = open_database(options.from, move.source).json("GET", "/_security");
    std::set<std::string> names;
    std::set<std::string> roles;
    for (const auto* group : {"members", "admins"}) {
      for (auto& name : JsonView(security)[group]["names"].strings()) names.insert(std::move(name));
      for (auto& role : JsonView(security)[group]["roles"].strings()) roles.insert(std::move(role));
    }
    roles.erase("_admin");
    if (names.erase(*move.partition) == 0) {
      has_stranger = true;
      print_message(in_quotes(move.source) + " has no member named " + in_quotes(*move.partition) + ".");
    } else if (!names.empty() || !roles.empty()) {
      print_message(in_quotes(move.source) + " has other members than " + in_quotes(*move.partition) +
                    ", who get no access to its partition.");
    }
  }
  auto security = nlohmann::json::parse(target.json("GET", "/_security"));
  if (!has_stranger) {
    security["partition_members"]["own"] = true;
  } else {
    if (security.contains("partition_members")) security["partition_members"].erase("own");
    if (security["partition_members"].empty()) security.erase("partition_members");
    print_message("So " + target.label() +
                  " does not open each partition to the user of its name. Set `partition_members` in its _security.");
  }
  target.json("PUT", "/_security", security.dump());
}

}  // namespace sectional
