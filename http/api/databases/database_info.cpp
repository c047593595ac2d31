#include <algorithm>

#include "base/json/json_writer.hpp"
#include "http/api/common/counters_json.hpp"
#include "http/api/common/view_options.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/catalog.hpp"
#include "server/jobs/compactor.hpp"
#include "storage/engine/data_folder.hpp"

namespace sectional::handlers {
namespace {

constexpr std::size_t kMostListedDatabases = 100;

void put_partitioned_indexes(JsonWriter& json, const Database& database) {
  const auto counts = database.designs()->count_indexes(true);
  json.key("partitioned_indexes").begin_object().member("count", counts.total());
  json.key("indexes").begin_object().member("view", counts.views).member("search", counts.search).end_object();
  json.member("limit", database.settings().max_partitioned_indexes()).end_object();
}

void put_database_info(JsonWriter& json, const Database& database, Node& node, Budget& budget) {
  const auto jobs = node.compactor().jobs();
  const bool compacting = std::ranges::any_of(jobs, [&](const auto& job) { return job.database.get() == &database; });
  const auto sequence = database.settled(budget);
  const auto counters = database.counters(Scope(), budget);
  const auto file_bytes = database.shards().bytes_on_disk(budget);

  json.begin_object().member("db_name", database.name());
  json.member("update_seq", database.token(sequence)).member("purge_seq", database.token(counters.purges));
  // Tools take `file - active` for the space that compaction would free, so it must not be negative.
  put_counters(json, counters, std::max(file_bytes, counters.active_bytes));
  json.member("doc_conflict_count", counters.conflicted);
  json.key("props").raw(database.partitioned() ? R"({"partitioned":true})" : "{}");
  if (database.partitioned()) put_partitioned_indexes(json, database);
  if (database.partitioned() && !database.design_context().partitioned_by_default) {
    json.member("default_index_scope", "global");
  }
  json.member("instance_start_time", std::to_string(database.created()));
  json.member("disk_format_version", kFormatVersion).member("compact_running", compacting);
  json.key("cluster")
      .begin_object()
      .member("q", database.layout()->places.size())
      .member("n", database.replica_count());
  json.member("w", database.replica_count() / 2 + 1).member("r", 1).end_object();
  json.end_object();
}

void put_keyed_info(JsonWriter& json, std::string_view name, const Database* database, Node& node, Budget& budget) {
  json.begin_object().member("key", name);
  if (database != nullptr) {
    put_database_info(json.key("info"), *database, node, budget);
  } else {
    json.member("error", "not_found");
  }
  json.end_object();
}

/// Answers with an array that `write(json, database, budget)` adds to, for each database that the options select.
template <class Write>
Task<Response> respond_with_databases(Request& request, Write write) {
  return respond_with_json(request, [&request, write](JsonWriter& json, Budget& budget) {
    const auto query = parse_view_query(request.options());
    auto databases = request.node.catalog().list_shown(query.id_range());
    budget.spend(databases.size() / 8);
    if (query.direction == Direction::descending) std::ranges::reverse(databases);
    json.begin_array();
    for (auto i = query.skip; i < databases.size() && i - query.skip < query.limit.value_or(databases.size()); ++i) {
      write(json, *databases[i], budget);
    }
    json.end_array();
  });
}

}  // namespace

Task<Response> database_info(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    put_database_info(json, *request.database, request.node, budget);
  });
}

Task<Response> all_databases(Request& request) {
  return respond_with_databases(
      request, [](JsonWriter& json, const Database& database, Budget& /*budget*/) { json.value(database.name()); });
}

Task<Response> all_databases_info(Request& request) {
  return respond_with_databases(request, [&request](JsonWriter& json, const Database& database, Budget& budget) {
    put_keyed_info(json, database.name(), &database, request.node, budget);
  });
}

Task<Response> listed_databases_info(Request& request) {
  const auto body = co_await request.json_object_body();
  const auto keys = body["keys"];
  if (!keys.is_array()) throw Error::bad_request("`keys` member must exist, and be an array.");
  co_return co_await respond_with_json(request, [&](JsonWriter& json, Budget& budget) {
    std::size_t count = 0;
    json.begin_array();
    for (const auto key : keys.elements()) {
      if (!key.is_string()) throw Error::bad_request("`keys` must list database names.");
      if (++count > kMostListedDatabases) {
        throw Error::bad_request("`keys` may list at most " + std::to_string(kMostListedDatabases) + " databases.");
      }
      put_keyed_info(json, key.as_string(), request.node.catalog().find(key.as_string()).get(), request.node, budget);
    }
    json.end_array();
  });
}

}  // namespace sectional::handlers
