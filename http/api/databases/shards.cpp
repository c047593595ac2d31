#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "http/api/common/counters_json.hpp"
#include "http/api/databases/placement.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/database.hpp"

namespace sectional::handlers {
namespace {

/// The index in `shards` of the shard that holds this document id. Throws for an illegal id.
std::size_t shard_number(const Database& database, const std::vector<cluster::ShardStatus>& shards,
                         std::string_view id) {
  if (auto error = document_id_error(id, database.partitioned())) throw *error;
  const auto last_hash = [](const cluster::ShardStatus& shard) { return shard.range.last; };
  return static_cast<std::size_t>(std::ranges::lower_bound(shards, database.hash_of(id), {}, last_hash) -
                                  shards.begin());
}

void put_nodes(JsonWriter& json, const cluster::ShardStatus& shard) {
  json.begin_array();
  for (const auto& replica : shard.replicas) json.value(replica.node);
  json.end_array();
}

}  // namespace

Task<Response> shards(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    const auto layout = request.database->layout();
    const auto& places = layout->places;
    json.begin_object().key("shards").begin_object();
    for (const auto& shard : placement_of(request)) put_nodes(json.key(shard.range.text()), shard);
    json.end_object().member("hash", "murmur3_x86_32");
    if (request.options().flag("stats") == true) {
      json.key("stats").begin_object();
      for (std::size_t i = 0; i < places.size(); ++i) {
        put_counters(json.key(places[i].range.text()).begin_object(), layout->shards[i]->counters(Scope(), budget));
        json.end_object();
      }
      json.end_object();
    }
    json.end_object();
  });
}

Task<Response> group_by_shard(Request& request) {
  const auto body = co_await request.json_object_body();
  const auto ids = body["ids"];
  if (!ids.is_array()) throw Error::bad_request("`ids` must be an array of document ids.");
  co_return co_await respond_with_json(request, [&](JsonWriter& json, Budget& budget) {
    const auto shards = placement_of(request);
    std::map<std::size_t, std::vector<JsonView>> groups;
    for (const auto id : ids.elements()) {
      budget.spend();
      if (!id.is_string()) throw Error::bad_request("`ids` must be an array of document ids.");
      groups[shard_number(*request.database, shards, id.as_string())].push_back(id);
    }
    json.begin_object().key("groups").begin_array();
    for (const auto& [shard, members] : groups) {
      json.begin_object().member("range", shards[shard].range.text());
      // If the primary is down, name this node: any node forwards requests once there is a new primary.
      const auto& url = shards[shard].replicas.front().url;
      json.member("primary", url.empty() ? excerpt(request.url(""), 1000) : url).key("ids").begin_array();
      for (const auto id : members) json.value(id);
      json.end_array().end_object();
    }
    json.end_array().end_object();
  });
}

Task<Response> shard_of_document(Request& request) {
  const auto shards = placement_of(request);
  const auto& shard = shards[shard_number(*request.database, shards, request.joined_arguments())];
  std::string body;
  JsonWriter json(body);
  put_nodes(json.begin_object().member("range", shard.range.text()).key("nodes"), shard);
  json.end_object();
  co_return Response::of_json(std::move(body));
}

}  // namespace sectional::handlers
