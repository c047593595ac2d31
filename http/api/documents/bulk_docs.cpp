#include <algorithm>

#include "base/json/json_writer.hpp"
#include "http/api/documents/document_route.hpp"
#include "http/message/errors.hpp"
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
    auto edit = edit_of(DocumentInput::parse(document), bulk.replicated ? EditMode::replicated : EditMode::interactive);
    if (!bulk.replicated && !request.database->partitioned() && edit.id.starts_with('_')) {
      if (auto error = document_id_error(edit.id, false)) throw *error;
    }
    if (auto error = content_error(edit, request.settings)) throw *error;
    request.memory.resize(claimed += overhead_of(edit));
    bulk.ids.push_back(edit.id);
    if (bulk.replicated) bulk.revisions.push_back(edit.revisions.empty() ? "" : edit.revisions.newest().text());
    bulk.edits.push_back(std::move(edit));
  }
  return bulk;
}

/// Fails the whole request if a server fault hit every document, so that clients back off and retry. It also does so if
/// a fault hit any replicated edit, because a replicator takes a per-document error as final and skips the document.
void throw_if_server_failed(const std::vector<EditResult>& results, bool replicated) {
  const auto is_server_fault = [](const EditResult& result) {
    const auto* error = std::get_if<Error>(&result);
    return error != nullptr && (error->kind() == ErrorKind::internal || error->kind() == ErrorKind::unavailable ||
                                error->kind() == ErrorKind::insufficient_storage);
  };
  for (const auto& result : results) {
    const auto* error = std::get_if<Error>(&result);
    // A validation function that fails on a document would fail on it every time.
    const bool is_of_script = error != nullptr && (error->cause() == ErrorCause::script_threw ||
                                                   error->cause() == ErrorCause::script_process_failed);
    if (replicated && is_server_fault(result) && !is_of_script) throw *error;
  }
  if (!results.empty() && std::ranges::all_of(results, is_server_fault)) throw std::get<Error>(results.front());
}

void put_results(JsonWriter& json, const Bulk& bulk, const std::vector<EditResult>& results) {
  json.begin_array();
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (const auto* error = std::get_if<Error>(&results[i])) {
      json.begin_object().member("id", bulk.ids[i]);
      if (bulk.replicated) json.member("rev", bulk.revisions[i]);
      // PouchDB abandons a push on any error but a refusal, so an `illegal_` error is reported as `forbidden`.
      const bool refused = bulk.replicated && error->cause() == ErrorCause::illegal_id;
      put_error_members(json, refused ? Error::forbidden(error->reason()) : *error);
      json.end_object();
    } else if (!bulk.replicated) {
      put_written(json, bulk.ids[i], std::get<Revision>(results[i]));
    }
  }
  json.end_array();
}

}  // namespace

Task<Response> bulk_docs(Request& request) {
  const auto body = co_await request.json_object_body(Request::Content::documents);
  const auto claimed = request.memory.size();
  auto bulk = co_await request.call.attempt([&](Budget& budget) { return parse_bulk(request, body, claimed, budget); });
  request.record_traffic_among(bulk.ids);
  auto writing =
      write_documents(request.call, *request.database, request.author, std::move(bulk.edits), bulk.atomicity);
  const auto results = co_await writing;
  throw_if_server_failed(results, bulk.replicated);

  // What has been written must be reported, however long it took.
  std::string answer;
  JsonWriter json(answer);
  if (bulk.atomicity == Atomicity::each_edit || results.empty() || std::holds_alternative<Revision>(results.front())) {
    put_results(json, bulk, results);
    co_return Response::of_json(std::move(answer), 201);
  }
  json.begin_object().member("error", "aborted").member("reason", "A document was refused, so none was written.");
  put_results(json.key("results"), bulk, results);
  json.end_object();
  co_return Response::of_json(std::move(answer), 409);
}

}  // namespace sectional::handlers
