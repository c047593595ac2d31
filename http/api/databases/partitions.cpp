#include <cmath>

#include "base/json/json_parse.hpp"
#include "http/api/common/counters_json.hpp"
#include "http/api/databases/partitioned.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"
#include "server/cluster/administration.hpp"
#include "server/lifecycle/partition_deleter.hpp"
#include "server/read/partition_health.hpp"
#include "server/tenants/usage_meter.hpp"

namespace sectional::handlers {
namespace {

constexpr std::uint64_t kDefaultRows = 2000;
constexpr std::uint64_t kMostRows = 10000;

/// Parses a partition key option. Quoted text is a JSON string, like a view's keys; other text is the key itself.
std::string key_in(const std::string& text) {
  return text.starts_with('"') ? JsonView(parse_json(text, 1)).as_string() : text;
}

PartitionsRequest parse_listing(const Options& options) {
  PartitionsRequest wanted{PartitionOrder::key, options.count("limit").value_or(kDefaultRows)};
  if (wanted.limit > kMostRows) throw Error::query_parse("`limit` may be at most " + std::to_string(kMostRows) + ".");
  const auto sort = options.text({"sort"}).value_or("key");
  if (sort != "key" && sort != "size" && sort != "requests")
    throw Error::query_parse("`sort` must be `key`, `size` or `requests`.");
  if (sort != "key") wanted.order = sort == "size" ? PartitionOrder::bytes : PartitionOrder::requests;
  if (const auto start = options.text({"start_key", "startkey"})) {
    if (sort != "key") throw Error::query_parse("`start_key` cannot be used with `sort=" + sort + "`.");
    wanted.keys.begin = key_in(*start);
  }
  return wanted;
}

void put_usage(JsonWriter& json, const PartitionUsage& usage) {
  json.begin_object().member("reads", usage.reads).member("writes", usage.writes).member("queries", usage.queries);
  json.member("rows_examined", usage.rows_examined)
      .member("bytes_in", usage.bytes_in)
      .member("bytes_out", usage.bytes_out)
      .end_object();
}

void put_partitions(JsonWriter& json, const std::vector<PartitionRow>& rows) {
  json.begin_array();
  for (const auto& row : rows) {
    put_counters(json.begin_object().member("partition", row.key), row.counters);
    if (row.usage.requests > 0) put_usage(json.member("requests", row.usage.requests).key("usage"), row.usage);
    json.end_object();
  }
  json.end_array();
}

double rounded(double fraction) {
  return std::round(fraction * 1000) / 1000;
}

void put_traffic(JsonWriter& json, const PartitionHealth& health) {
  const auto all = health.shape.recent_requests;
  json.member("recent_requests", all).key("hottest").begin_array();
  for (const auto& [key, requests] : health.hottest) {
    json.begin_object().member("partition", key).member("requests", requests);
    json.member("share", rounded(static_cast<double>(requests) / static_cast<double>(std::max(all, requests))));
    json.end_object();
  }
  json.end_array();
}

void put_index_costs(JsonWriter& json, const std::vector<IndexCost>& costs) {
  json.begin_array();
  for (const auto& cost : costs) {
    json.begin_object().member("design_document", cost.index.design_id).member("name", cost.index.name);
    json.member("type", is_view(cost.index.kind) ? "view" : "search").member("partitioned", cost.partitioned);
    json.member("rows", cost.rows).member("bytes", cost.bytes);
    json.member("indexing_ms", static_cast<double>(cost.microseconds) / 1000).end_object();
  }
  json.end_array();
}

}  // namespace

Task<Response> partition_info(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    json.begin_object().member("db_name", request.database->name()).member("partition", request.scope->text());
    const auto counters = request.database->counters(request.scope, budget);
    put_counters(json, counters);
    json.member("update_seq", request.database->token(counters.last_sequence, request.token_form()));
    json.member("instance_start_time", std::to_string(request.database->created()));
    json.end_object();
  });
}

Task<Response> partition_usage(Request& request) {
  return respond_with_json(
      request, [&database = *request.database, &scope = request.scope](JsonWriter& json, Budget& budget) {
        gather_usage(database, scope, budget);
        const PartitionsRequest wanted{PartitionOrder::requests, 1, KeyRange::only(scope.value().text())};
        const auto rows = database.shards(scope).partitions(wanted, budget);
        put_usage(json, rows.empty() ? PartitionUsage{} : rows.front().usage);
      });
}

Task<Response> delete_partition(Request& request) {
  const auto options = request.options();
  if (options.text({"rev"}) || !request.head.header("if-match").empty()) {
    throw Error::bad_request(
        "You tried to DELETE a whole partition with a revision. Did you mean to DELETE a document instead?");
  }
  require_known_options(request, {"erase"});
  const bool erases = options.flag("erase").value_or(false);
  const auto& partition = request.scope.value();
  const auto outcome = co_await request.call.offload([&](Budget& budget) {
    return request.node.partition_deleter().remove(*request.database, partition, erases, budget);
  });
  auto answer = json_object([&](JsonWriter& json) {
    json.member("ok", true).member("deleted", outcome.documents);
    if (outcome.job) json.member("job", *outcome.job);
  });
  co_return Response::of_json(std::move(answer), outcome.job ? 202 : 200);
}

Task<Response> partitions(Request& request) {
  require_partitioned(*request.database);
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    const auto wanted = parse_listing(request.options());
    if (wanted.order == PartitionOrder::requests) gather_usage(*request.database, Scope(), budget);
    const auto list = list_partitions(*request.database, wanted, budget);
    put_partitions(json.begin_object().member("total_rows", list.total).key("rows"), list.rows);
    json.end_object();
  });
}

Task<Response> partition_health(Request& request) {
  require_partitioned(*request.database);
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    const auto gathered = cluster::gather_traffic(*request.database, budget);
    const auto health = assess_partitions(*request.database, gathered.traffic, budget);
    json.begin_object().member("verdict", health.is_good ? "good" : "poor").key("findings").begin_array();
    for (const auto& [code, message] : health.findings) {
      json.begin_object().member("code", code).member("message", message).end_object();
    }
    json.end_array().member("partitions", health.shape.partitions);
    put_partitions(json.key("largest"), health.largest);
    put_traffic(json, health);
    json.member("nodes_not_counted", gathered.nodes_not_counted);
    json.member("shard_imbalance", rounded(health.shard_imbalance));
    put_index_costs(json.key("indexes"), health.indexes);
    json.end_object();
  });
}

}  // namespace sectional::handlers
