#include <algorithm>
#include <array>

#include "base/json/json_parse.hpp"
#include "base/text.hpp"
#include "http/api/common/script_request.hpp"
#include "http/api/common/writing.hpp"
#include "http/api/documents/keyed_write.hpp"
#include "http/middleware/metering.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/database.hpp"

namespace sectional::handlers {
namespace {

/// Headers that an update function may not set, because they frame the message or would act on the whole origin.
constexpr auto kReservedHeaders = std::to_array<std::string_view>(
    {"alt-svc", "clear-site-data", "connection", "content-length", "content-security-policy", "date", "keep-alive",
     "nel", "report-to", "server", "set-cookie", "strict-transport-security", "trailer", "transfer-encoding",
     "upgrade"});

Error render_error(const std::string& reason) {
  return Error::internal("render_error", reason);
}

void add_returned_header(Response& response, const std::string& name, const std::string& value) {
  const auto lower = lower_case(name);
  if (lower.empty() || lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    throw render_error("`" + excerpt(name) + "` is not a header's name.");
  }
  if (lower == "content-type") {
    const auto is_printable = [](char next) { return next >= 0x20 && next < 0x7f; };
    if (!std::ranges::all_of(value, is_printable)) throw render_error("`Content-Type` must be printable ASCII.");
    response.content_type = value;
  } else if (std::ranges::count(kReservedHeaders, lower) == 0 && !lower.starts_with("access-control-")) {
    response.add_header(lower == "cache-control" ? "Cache-Control" : name, value);
  }
}

Response returned_body(JsonView returned) {
  if (const auto json = returned["json"]) return Response::of_json(std::string(json.text()));
  if (const auto base64 = returned["base64"]) {
    auto bytes = base64.is_string() ? from_base64(base64.as_string()) : std::nullopt;
    if (!bytes) throw render_error("The response's `base64` is not Base64.");
    return {200, std::move(*bytes), "application/binary"};
  }
  const auto text = returned.is_object() ? returned["body"] : returned;
  if (text && !text.is_string()) throw render_error("The response, or its `body`, must be a string.");
  return {200, text ? text.as_string() : "", "text/html; charset=utf-8"};
}

/// Builds the response from `returned`: a string, or an object with `code`, `headers`, and `body`, `json` or `base64`.
/// The response is sandboxed, so a browser never runs it as a page of this origin. Throws `render_error`.
Response update_response(JsonView returned, int default_status) {
  auto response = returned_body(returned);
  const auto code = returned["code"];
  const auto status = code ? code.as_integer().value_or(0) : default_status;
  if (status < 200 || status > 599) throw render_error("The response's `code` must be from 200 to 599.");
  response.status = static_cast<int>(status);
  if (status == 204 || status == 304) response.body.clear();
  for (const auto& [name, value] : returned["headers"].members()) {
    add_returned_header(response, name.as_string(), value.is_string() ? value.as_string() : std::string(value.text()));
  }
  response.add_header("Content-Security-Policy", "sandbox");
  response.add_header("X-Content-Type-Options", "nosniff");
  response.stays_plain = true;
  return response;
}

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
  auto id = request.joined_arguments(2);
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
  refuse_idempotency_key(request, "an update function");
  const auto script = update_script(request);
  if (request.arguments.size() > 2) request.name_document(request.joined_arguments(2));
  co_await admit_partitions(request);
  const auto body = co_await request.text_body();
  auto update =
      co_await request.call.offload([&](Budget& budget) { return run_update(request, script, body, budget); });
  if (update.edit) {
    update.response.add_header("X-Couch-Id", update.edit->id);
    if (request.arguments.size() == 2 || update.edit->id != request.joined_arguments(2))
      request.name_document(update.edit->id);
    co_await admit_partitions(request);
    auto writing = write_edit(request, WriteTarget::of(request), std::move(*update.edit));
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
