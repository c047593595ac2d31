#include "base/text.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/catalog.hpp"
#include "server/jobs/compactor.hpp"

namespace sectional::handlers {
namespace {

Task<Response> put_limit(Request& request, std::uint64_t HistoryLimits::* field, const char* refusal) {
  const auto body = co_await request.json_body();
  const auto limit = body.as_integer().value_or(0);
  if (limit < 1) throw Error::bad_request(refusal);
  co_await request.call.offload([&](Budget& /*budget*/) {
    request.node.catalog().set_limit(*request.database, field, static_cast<std::uint64_t>(limit));
  });
  co_return Response::ok();
}

}  // namespace

Task<Response> create_database(Request& request) {
  const auto& name = request.target.segments.front();
  const auto options = request.options();
  const auto partitioned = options.text({"partitioned"}).value_or("false");
  if (partitioned != "true" && partitioned != "false") throw Error::bad_request("Invalid `partitioned` parameter");
  const auto scope = options.text({"default_index_scope"});
  if (scope && scope != "global" && scope != "partitioned") {
    throw Error::bad_request("`default_index_scope` must be `global` or `partitioned`.");
  }
  const auto global_by_default = scope ? std::optional(scope == "global") : std::nullopt;
  const auto q = options.text({"q"});
  const auto count = q ? parse_integer<std::uint64_t>(*q).value_or(0) : request.settings.default_q();
  NewDatabase wanted{name, partitioned == "true", count, global_by_default};
  if (const auto n = options.text({"n"})) wanted.copies = parse_integer<std::uint64_t>(*n).value_or(0);
  co_await request.call.offload([&](Budget& /*budget*/) { request.node.catalog().create(wanted); });
  auto response = Response::ok(201);
  response.add_header("Location", request.url("/" + percent_encode(name)));
  co_return response;
}

Task<Response> delete_database(Request& request) {
  if (request.options().text({"rev"})) {
    throw Error::bad_request(
        "You tried to DELETE a database with a ?=rev parameter. Did you mean to DELETE a document instead?");
  }
  co_await request.call.offload([&](Budget& /*budget*/) { request.node.catalog().drop(*request.database); });
  co_return Response::ok();
}

Task<Response> get_revs_limit(Request& request) {
  co_return Response::of_json(std::to_string(request.database->limits().revisions));
}

Task<Response> put_revs_limit(Request& request) {
  return put_limit(request, &HistoryLimits::revisions, "`_revs_limit` must be a positive integer.");
}

Task<Response> get_purged_infos_limit(Request& request) {
  co_return Response::of_json(std::to_string(request.database->limits().purges));
}

Task<Response> put_purged_infos_limit(Request& request) {
  return put_limit(request, &HistoryLimits::purges, "`purge_infos_limit` must be positive integer");
}

Task<Response> compact(Request& request) {
  request.require_json_content_type();
  auto range = HashRange::all();
  if (const auto text = request.options().text({"range"})) {
    const auto named = HashRange::parse(*text);
    if (!named || !request.database->layout()->find(*named)) {
      throw Error::bad_request("The database has no shard with the range " + excerpt(*text) + ".");
    }
    range = *named;
  }
  // A design document's indexes are in its database's shards.
  if (!request.arguments.empty()) {
    request.database->designs()->at(std::string(kDesignPrefix).append(request.arguments.front()));
  }
  co_await request.call.offload([&](Budget& /*budget*/) { request.node.compactor().compact(request.database, range); });
  co_return Response::ok(202);
}

}  // namespace sectional::handlers
