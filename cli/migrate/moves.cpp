#include "cli/migrate/moves.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "cli/common/console.hpp"
#include "model/ids.hpp"

namespace sectional {
namespace {

std::vector<std::string> all_databases(const DatabaseOptions& server) {
  auto remote = open_database(server, "_users");
  const auto list = remote.json_of(remote.send_to_server({.method = "GET", .target = "/_all_dbs"}));
  return JsonView(list).strings();
}

/// The rest of the database's name. `couch_peruser` spells the user's name there in hexadecimal, which is undone.
std::string partition_of(const MigrateOptions& options, const std::string& database) {
  auto key = database.substr(options.prefix.size());
  const auto security = open_database(options.from, database).json("GET", "/_security");
  for (const auto& name : JsonView(security)["members"]["names"].strings()) {
    if (to_hex(name) == key) key = name;
  }
  try {
    return PartitionKey::parse(key).text();
  } catch (const Error& error) {
    throw Error::bad_request(in_quotes(database) + " cannot become the partition " + in_quotes(key) + ". " +
                             error.reason() + ".");
  }
}

}  // namespace

Remote open_database(DatabaseOptions server, std::string name) {
  server.name = std::move(name);
  return Remote(server);
}

void ensure_database(Remote& target, bool partitioned) {
  if (target.send({.method = "GET"}).status == 404) target.json("PUT", partitioned ? "?partitioned=true" : "");
  if (JsonView(target.json("GET", ""))["props"]["partitioned"].is_true() != partitioned)
    throw Error::bad_request(target.label() + " exists, and must " + (partitioned ? "" : "not ") + "be partitioned.");
}

std::vector<Move> list_moves(const MigrateOptions& options, std::span<const Move> known) {
  const bool folds = !options.into.empty();
  if (folds && options.prefix.empty()) throw Error::bad_request("--db-per-user needs a prefix, such as userdb-.");
  std::set<std::string> names(options.databases.begin(), options.databases.end());
  const auto is_folded = [&](const std::string& name) {
    return folds && name.starts_with(options.prefix) && !name.starts_with('_');
  };
  if (folds || names.empty()) {
    for (const auto& name : all_databases(options.from)) {
      if (name == "_users" || (folds ? is_folded(name) : !name.starts_with('_'))) names.insert(name);
    }
  }
  if (folds && std::ranges::none_of(names, is_folded))
    throw Error::bad_request("No database's name starts with " + in_quotes(options.prefix) + ".");

  std::vector<Move> moves;
  std::map<std::string, std::string> by_key;
  for (const auto& name : names) {
    if (!is_folded(name)) {
      if (name == options.into) throw Error::bad_request("--db and --into both name " + in_quotes(name) + ".");
      moves.push_back({name, name});
      continue;
    }
    const auto before = std::ranges::lower_bound(known, name, {}, &Move::source);
    const auto key =
        before != known.end() && before->source == name ? before->partition.value() : partition_of(options, name);
    if (const auto [other, is_new] = by_key.try_emplace(key, name); !is_new) {
      throw Error::bad_request(in_quotes(other->second) + " and " + in_quotes(name) + " would become one partition.");
    }
    moves.push_back({name, options.into, key});
  }
  return moves;
}

}  // namespace sectional
