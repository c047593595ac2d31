#include <algorithm>

#include "base/async/waits.hpp"
#include "base/json/json_writer.hpp"
#include "http/api/common/new_ids.hpp"
#include "http/api/documents/document_route.hpp"
#include "http/api/documents/keyed_write.hpp"
#include "http/message/errors.hpp"
#include "http/middleware/metering.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"
#include "server/write/writes.hpp"

namespace sectional::handlers {
namespace {

struct Bulk {
  std::vector<Edit> edits;
  std::vector<std::string> ids;
  /// For a replicated batch, the revision that each edit names.
  std::vector<std::string> revisions;
  bool replicated = false;
  Atomicity atomicity = Atomicity::each_edit;
};

bool flag_of(const JsonMember& member) {
  if (!member.value.is_bool())
    throw Error::bad_request("`" + member.name.as_string() + "` parameter must be a boolean.");
  return member.value.is_true();
}

/// Parses a `_bulk_docs` body. A malformed or oversized document fails the whole batch. A bad id fails only its own
/// document, with one exception that PouchDB expects: a reserved id among new edits to an unpartitioned database.
Bulk parse_bulk(Request& request, JsonView body, std::uint64_t claimed, Budget& budget) {
  budget.spend(body.text().size() / 128);
  JsonView documents;
  Bulk bulk;
  const auto options = request.options();
  bulk.replicated = options.flag("new_edits") == false;
  if (options.flag("all_or_nothing") == true) bulk.atomicity = Atomicity::all_or_nothing;
  bool has_other_members = false;
  for (const auto& member : body.members()) {
    if (member.name.equals("docs")) {
      documents = member.value;
      continue;
    }
    has_other_members = has_other_members || !member.name.equals("new_edits");
    if (member.name.equals("new_edits")) bulk.replicated = !flag_of(member);
    if (member.name.equals("all_or_nothing") && flag_of(member)) bulk.atomicity = Atomicity::all_or_nothing;
  }
  // This check scans the documents again, so an ordinary batch skips it.
  if (has_other_members) check_body_options(request, bulk_docs, body);
  if (!documents) throw Error::bad_request("POST body must include `docs` parameter.");
  if (!documents.is_array()) throw Error::bad_request("`docs` parameter must be an array.");
  for (const auto document : documents.elements()) {
    budget.spend();
    auto input = DocumentInput::parse(document);
    if (!input.id) input.id = new_id(request.settings);
    auto edit = edit_of(std::move(input), bulk.replicated ? EditMode::replicated : EditMode::interactive);
    if (!bulk.replicated && !request.database->partitioned() && edit.id.starts_with('_')) {
      if (auto error = document_id_error(edit.id, false)) throw *error;
    }
    if (auto error = content_error(edit, request.settings)) throw *error;
    request.memory.resize(claimed += overhead_of(edit));
    bulk.ids.push_back(edit.id);
    if (bulk.replicated) bulk.revisions.push_back(edit.revisions.empty() ? "" : edit.revisions.newest().text());
    bulk.edits.push_back(std::move(edit));
  }
  for (const auto& edit : bulk.edits) request.name_in_batch(edit.id, edit.id.size() + edit.body.size());
  return bulk;
}

/// Fails the whole request if a server fault hit every document, so that clients back off and retry. It also does so if
/// a fault hit any replicated edit, because a replicator takes a per-document error as final and skips the document.
void throw_if_server_failed(const std::vector<EditResult>& results, bool replicated) {
  for (const auto& result : results) {
    const auto* error = std::get_if<Error>(&result);
    // A validation function that fails on a document would fail on it every time.
    const bool is_of_script = error != nullptr && (error->cause() == ErrorCause::script_threw ||
                                                   error->cause() == ErrorCause::script_process_failed);
    if (replicated && is_server_fault(result) && !is_of_script) throw *error;
  }
  if (!results.empty() && std::ranges::all_of(results, is_server_fault)) throw std::get<Error>(results.front());
}

void put_result(JsonWriter& json, const Bulk& bulk, std::size_t place, const EditResult& result) {
  if (const auto* error = std::get_if<Error>(&result)) {
    json.begin_object().member("id", bulk.ids[place]);
    if (bulk.replicated) json.member("rev", bulk.revisions[place]);
    // PouchDB abandons a push on any error but a refusal, so an `illegal_` error is reported as `forbidden`.
    const bool refused = bulk.replicated && error->cause() == ErrorCause::illegal_id;
    put_error_members(json, refused ? Error::forbidden(error->reason()) : *error);
    json.end_object();
  } else if (!bulk.replicated) {
    put_written(json, bulk.ids[place], std::get<Revision>(result));
  }
}

/// What has been written must be reported whatever the timeout and the load, so this stays on the network thread, and
/// lets other connections run in between.
Task<std::string> results_json(const Request& request, const Bulk& bulk, const std::vector<EditResult>& results) {
  constexpr std::size_t kResultsInTurn = 512;
  std::string text;
  JsonWriter json(text);
  json.begin_array();
  for (std::size_t place = 0; place < results.size(); ++place) {
    if (place > 0 && place % kResultsInTurn == 0) co_await yield_to(request.call.home());
    put_result(json, bulk, place, results[place]);
  }
  json.end_array();
  co_return text;
}

}  // namespace

Task<Response> bulk_docs(Request& request) {
  request.envelope_depth = 2;
  if (request.database->partitioned()) pace_until_admitted(request);
  const auto body = co_await request.json_object_body(Request::Content::documents);
  const auto claimed = request.memory.size();
  auto bulk = co_await request.call.attempt([&](Budget& budget) { return parse_bulk(request, body, claimed, budget); });
  co_await admit_partitions(request);
  if (bulk.atomicity == Atomicity::each_edit) refuse_idempotency_key(request, "a batch without all_or_nothing");
  WriteRequest edits{.edits = std::move(bulk.edits), .atomicity = bulk.atomicity};
  auto writing = write_once(request, std::move(edits), write_documents);
  const auto answer = co_await writing;
  const auto& results = answer.results;
  throw_if_server_failed(results, bulk.replicated);
  if (const auto* error = answer.error(); error != nullptr && error->kind() == ErrorKind::unprocessable) throw *error;

  auto text = co_await results_json(request, bulk, results);
  if (bulk.atomicity == Atomicity::all_or_nothing && answer.error() != nullptr) {
    const auto put = [&](JsonWriter& json) { json.raw(text); };
    co_return marking_repeat(aborted_response("A document was refused, so none was written.", put), answer);
  }
  co_return marking_repeat(Response::of_json(std::move(text), 201), answer);
}

}  // namespace sectional::handlers
