#include "base/json/json_parse.hpp"
#include "base/text.hpp"
#include "http/api/common/script_request.hpp"
#include "http/api/documents/update_function.hpp"
#include "http/routing/handlers.hpp"
#include "server/write/writes.hpp"

namespace sectional::handlers {
namespace {

struct Update {
  std::optional<Edit> edit;
  Response response;
};

Script update_script(const Request& request) {
  const auto designs = request.database->designs();
  const auto& design = designs->at(request.arguments.at(0));
  const std::string name(request.arguments.at(1));
  const auto source = JsonView(design.body)["updates"][name];
  if (!source.is_string()) throw Error::not_found("missing update function " + excerpt(name));
  return design.function("_update/" + name, source.as_string(), request.database->design_context());
}

std::optional<std::string> document_id(const Request& request) {
  if (request.arguments.size() == 2) return std::nullopt;
  std::string id;
  for (const auto segment : std::span(request.arguments).subspan(2)) id.append(id.empty() ? "" : "/").append(segment);
  if (auto error = document_id_error(id, request.database->partitioned())) throw *error;
  return id;
}

Update run_update(const Request& request, const Script& script, std::string_view body, Budget& budget) {
  const auto& database = *request.database;
  const auto id = document_id(request);
  const auto stored = id ? database.shard_of(*id)->document(*id, budget) : std::nullopt;
  const auto result =
      database.design_context().sandbox.update(script, stored && !stored->deleted ? document_json(*stored) : "null",
                                               update_request_json(request, id, body, budget), budget);

  const auto document = JsonView(result).at(0);
  const auto returned = JsonView(result).at(1);
  if (!returned || !(document.is_null() || document.is_object())) {
    throw render_error("An update function must return [document or null, response].");
  }
  if (document.is_null()) return {std::nullopt, update_response(returned, 200)};
  auto input = DocumentInput::parse(JsonView(parse_json(document.text(), request.settings.max_json_depth())));
  return {Edit{input.id.value_or(""), std::move(input.revisions), input.deleted, std::move(input.body)},
          update_response(returned, 201)};
}

}  // namespace

Task<Response> update_function(Request& request) {
  const auto script = update_script(request);
  const auto body = co_await request.text_body();
  auto update =
      co_await request.call.offload([&](Budget& budget) { return run_update(request, script, body, budget); });
  if (update.edit) {
    update.response.add_header("X-Couch-Id", update.edit->id);
    auto writing = write_document(request.call, *request.database, request.author, std::move(*update.edit));
    const auto revision = co_await writing;
    update.response.add_header("X-Couch-Update-NewRev", revision.text());
  }
  co_return std::move(update.response);
}

Task<Response> deprecated_function(Request& /*request*/) {
  throw Error::not_implemented(
      "_show, _list and _rewrite are deprecated by CouchDB and Cloudant, and this server does not run them. "
      "Query a view or _find, and render the result in your application.");
}

}  // namespace sectional::handlers
