#include "server/write/operations.hpp"

#include "base/json/json_parse.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "http/api/documents/document_route.hpp"
#include "http/api/documents/keyed_write.hpp"
#include "http/message/errors.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"
#include "server/write/writes.hpp"

// Patches and transactions.

namespace sectional::handlers {
namespace {

using Format = update::Patch::Format;

/// The containers around a patch's paths, `{"update": {"$push": {PATH: {"$each": ...`, less the document's own.
constexpr std::size_t kPatchEnvelopeDepth = 3;
/// The containers around a document of a transaction.
constexpr std::size_t kTransactionEnvelopeDepth = 3;
/// The memory claimed for each JSON value of a transaction that is parsed into a structure.
constexpr std::size_t kParsedValueBytes = 256;

Format format_of(const Request& request) {
  if (request.head.media_type() == "application/merge-patch+json") return Format::merge;
  if (request.head.media_type() == "application/json") return Format::operators;
  throw Error(ErrorKind::unsupported_media_type, "bad_content_type",
              "Content-Type must be application/json or application/merge-patch+json");
}

/// Throws a 400 for a document that no transaction can have.
void give_ids(const Request& request, std::vector<update::Step>& steps) {
  for (auto& [operation, document] : steps) {
    if (!document.id) document.id = new_document_id(request);
    if (is_design_id(*document.id) || is_local_id(*document.id))
      throw Error::bad_request("A transaction takes no design or local documents, and has " + excerpt(*document.id) +
                               ".");
    if (!request.scope->contains(*document.id))
      throw Error::bad_request("A transaction holds within its partition, and " + excerpt(*document.id) +
                               " is outside it.");
  }
}

std::uint64_t memory_for_transaction(JsonView body) {
  std::uint64_t values = 0;
  for (const auto step : body["operations"].elements())
    values += count_json_values(step["update"].text()) + count_json_values(step["if"].text());
  return kParsedValueBytes * values;
}

void put_step_results(JsonWriter& json, const std::vector<std::string>& ids, const std::vector<bool>& are_gets,
                      const WriteAnswer& answer) {
  auto version = answer.versions.begin();
  json.begin_array();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    json.begin_object();
    if (const auto* error = std::get_if<Error>(&answer.results[i])) {
      put_error_members(json.member("id", ids[i]), *error);
    } else {
      json.member("ok", true).member("id", ids[i]);
      if (const auto& revision = std::get<Revision>(answer.results[i]); revision != Revision{})
        json.member("rev", revision.text());
      const bool has_document = version != answer.versions.end() && version->place == i;
      if (has_document) put_document_json(json.key("doc").next_value(), version++->document);
      if (are_gets[i] && !has_document) json.key("doc").null();
    }
    json.end_object();
  }
  json.end_array();
}

}  // namespace

Task<Response> patch_document(Request& request) {
  require_known_options(request, {"rev", "include_doc"});
  const std::string id(id_to_write(request));
  const auto format = format_of(request);
  request.envelope_depth = format == Format::operators ? kPatchEnvelopeDepth : 0;
  const auto body = co_await request.json_body();
  if (!body) throw Error::bad_request("The request needs a JSON body.");
  std::vector<update::Step> steps;
  steps.push_back(co_await request.call.attempt([&](Budget& budget) {
    return update::parse_patch_request(body, format, request.settings.max_json_depth(), budget);
  }));
  auto& target = steps.front().document;
  if (std::exchange(target.id, id).value_or(id) != id) throw Error::bad_request("A patch cannot change `_id`.");
  take_named_revision(request, target.revisions);
  auto edits = request_of(std::move(steps), Atomicity::each_edit);
  const bool includes_document = request.options().flag("include_doc") == true;
  edits.edits.front().returns_document = includes_document;

  auto writing = write_once(request, std::move(edits), write_patch);
  const auto answer = co_await writing;
  if (answer.error() != nullptr) co_return failure_response(answer);
  const auto revision = std::get<Revision>(answer.results.front()).text();
  auto text = json_object([&](JsonWriter& json) {
    json.member("ok", true).member("id", id).member("rev", revision);
    if (includes_document) put_document_json(json.key("doc").next_value(), answer.versions.at(0).document);
  });
  auto response = Response::of_json(std::move(text), 201);
  response.add_etag(revision);
  response.add_header("Location", location_of(request, id));
  co_return marking_repeat(std::move(response), answer);
}

Task<Response> transaction(Request& request) {
  require_known_options(request, {});
  if (has_system_documents(*request.database)) throw Error::bad_request("A system database takes no transactions.");
  request.envelope_depth = kTransactionEnvelopeDepth;
  const auto body = co_await request.json_object_body(Request::Content::documents);
  const auto claimed = request.memory.size();
  auto steps = co_await request.call.attempt([&](Budget& budget) {
    budget.spend(body.text().size() / 128);
    request.memory.resize(claimed + memory_for_transaction(body));
    return update::parse_transaction(body, request.settings.max_json_depth(), budget);
  });
  give_ids(request, steps);
  auto edits = request_of(std::move(steps), Atomicity::all_or_nothing);
  std::vector<std::string> ids;
  std::vector<bool> are_gets;
  for (const auto& edit : edits.edits) {
    request.memory.resize(request.memory.size() + overhead_of(edit));
    request.name_document(edit.id);
    ids.push_back(edit.id);
    are_gets.push_back(edit.returns_document);
  }

  auto writing = write_once(request, std::move(edits), write_documents);
  const auto answer = co_await writing;
  const auto put = [&](JsonWriter& json) {
    put_step_results(json, answer.ids.empty() ? ids : answer.ids, are_gets, answer);
  };
  if (const auto* error = answer.error()) {
    if (error->is_server_fault() || error->kind() == ErrorKind::unprocessable) throw *error;
    co_return marking_repeat(aborted_response("An operation failed, so none took effect.", put), answer);
  }
  auto text = json_object([&](JsonWriter& json) { put(json.member("ok", true).key("results")); });
  co_return marking_repeat(Response::of_json(std::move(text), 201), answer);
}

}  // namespace sectional::handlers
