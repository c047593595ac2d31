#include <map>

#include "http/counters_json.hpp"
#include "http/handlers/handlers.hpp"
#include "http/json_response.hpp"
#include "model/text.hpp"
#include "server/database.hpp"

namespace sectional::handlers {
namespace {

/// Throws for an illegal id.
std::size_t shard_number(const Database& database, const Layout& layout, std::string_view id) {
  if (auto error = document_id_error(id, database.partitioned())) throw *error;
  return layout.number_of(database.hash_of(id));
}

}  // namespace

Task<Response> shards(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    const auto layout = request.database->layout();
    const auto& places = layout->places;
    json.begin_object().key("shards").begin_object();
    for (const auto& place : places) json.key(place.range.text()).begin_array().value(request.node.name()).end_array();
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
    const auto layout = request.database->layout();
    std::map<std::size_t, std::vector<JsonView>> groups;
    for (const auto id : ids.elements()) {
      budget.spend();
      if (!id.is_string()) throw Error::bad_request("`ids` must be an array of document ids.");
      groups[shard_number(*request.database, *layout, id.as_string())].push_back(id);
    }
    json.begin_object().key("groups").begin_array();
    for (const auto& [shard, members] : groups) {
      json.begin_object().member("range", layout->places[shard].range.text());
      json.member("primary", excerpt(request.url(""), 1000)).key("ids").begin_array();
      for (const auto id : members) json.value(id);
      json.end_array().end_object();
    }
    json.end_array().end_object();
  });
}

Task<Response> shard_of_document(Request& request) {
  std::string id;
  for (const auto segment : request.arguments) id.append(id.empty() ? "" : "/").append(segment);
  const auto layout = request.database->layout();
  std::string body;
  JsonWriter json(body);
  json.begin_object().member("range", layout->places[shard_number(*request.database, *layout, id)].range.text());
  json.key("nodes").begin_array().value(request.node.name()).end_array().end_object();
  co_return Response::of_json(std::move(body));
}

}  // namespace sectional::handlers
