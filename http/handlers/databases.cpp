#include "http/handlers/handlers.hpp"
#include "http/json_response.hpp"
#include "model/text.hpp"
#include "server/catalog.hpp"
#include "server/maintenance.hpp"

namespace sectional::handlers {

Task<Response> create_database(Request& request) {
  const auto& name = request.target.segments.front();
  const auto options = request.options();
  const auto partitioned = options.text({"partitioned"}).value_or("false");
  if (partitioned != "true" && partitioned != "false") throw Error::bad_request("Invalid `partitioned` parameter");
  const auto q = options.text({"q"});
  const auto count = q ? parse_integer<std::uint64_t>(*q).value_or(0) : request.settings.default_q();
  co_await request.call.offload(
      [&](Budget& /*budget*/) { request.node.catalog().create(name, partitioned == "true", count); });
  auto response = Response::ok(201);
  response.add_header("Location", request.url("/" + percent_encode(name)));
  co_return response;
}

Task<Response> delete_database(Request& request) {
  if (request.options().text({"rev"})) {
    throw Error::bad_request(
        "You tried to DELETE a database with a ?=rev parameter. Did you mean to DELETE a document instead?");
  }
  co_await request.call.offload([&](Budget& /*budget*/) { request.node.catalog().drop(request.database->name()); });
  co_return Response::ok();
}

Task<Response> get_revs_limit(Request& request) {
  co_return Response::of_json(std::to_string(request.database->revs_limit()));
}

Task<Response> put_revs_limit(Request& request) {
  const auto body = co_await request.json_body();
  const auto limit = body.as_integer().value_or(0);
  if (limit < 1) throw Error::bad_request("`_revs_limit` must be a positive integer.");
  co_await request.call.offload([&](Budget& /*budget*/) {
    request.node.catalog().set_revs_limit(request.database->name(), static_cast<std::uint64_t>(limit));
  });
  co_return Response::ok();
}

Task<Response> compact(Request& request) {
  request.require_json_content_type();
  const auto& places = request.database->record().shards;
  std::size_t first = 0;
  std::size_t end = places.size();
  if (const auto range = request.options().text({"range"})) {
    while (first < end && places[first].range.text() != *range) ++first;
    if (first == end) throw Error::bad_request("The database has no shard with the range " + excerpt(*range) + ".");
    end = first + 1;
  }
  // A design document's indexes are in its database's shards.
  if (!request.arguments.empty())
    request.database->designs()->at(std::string(kDesignPrefix).append(request.arguments.front()));
  request.node.maintenance().compact(request.database, first, end);
  co_return Response::ok(202);
}

Task<Response> group_by_shard(Request& request) {
  const auto body = co_await request.json_object_body();
  const auto ids = body["ids"];
  if (!ids.is_array()) throw Error::bad_request("`ids` must be an array of document ids.");
  co_return co_await respond_with_json(request, [&](JsonWriter& json, Budget& budget) {
    const auto& database = *request.database;
    std::map<std::size_t, std::vector<JsonView>> groups;
    for (const auto id : ids.elements()) {
      budget.spend();
      if (!id.is_string()) throw Error::bad_request("`ids` must be an array of document ids.");
      if (auto error = document_id_error(id.as_string(), database.partitioned())) throw *error;
      groups[database.shard_number(id.as_string())].push_back(id);
    }
    json.begin_object().key("groups").begin_array();
    for (const auto& [shard, members] : groups) {
      json.begin_object().member("range", database.record().shards[shard].range.text());
      json.member("primary", excerpt(request.url(""), 1000)).key("ids").begin_array();
      for (const auto id : members) json.value(id);
      json.end_array().end_object();
    }
    json.end_array().end_object();
  });
}

Task<Response> shard_of_document(Request& request) {
  const auto& database = *request.database;
  std::string id;
  for (const auto segment : request.arguments) id.append(id.empty() ? "" : "/").append(segment);
  if (auto error = document_id_error(id, database.partitioned())) throw *error;
  std::string body;
  JsonWriter json(body);
  json.begin_object().member("range", database.record().shards[database.shard_number(id)].range.text());
  json.key("nodes").begin_array().value(request.node.name()).end_array().end_object();
  co_return Response::of_json(std::move(body));
}

}  // namespace sectional::handlers
