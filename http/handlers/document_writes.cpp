#include <algorithm>

#include "http/document_route.hpp"
#include "http/errors.hpp"
#include "http/handlers/handlers.hpp"
#include "http/revision_json.hpp"
#include "http/uploads.hpp"
#include "model/attachment.hpp"
#include "model/crypto.hpp"
#include "server/writes.hpp"

namespace sectional::handlers {
namespace {

Edit edit_of(DocumentInput input, EditMode mode) {
  // CouchDB drops them too, and PouchDB, whose own local documents may have them, expects that.
  if (input.id && is_local_id(*input.id)) input.body = with_attachments_member(input.body, "{}");
  return {input.id ? std::move(*input.id) : sequential_uuid(), std::move(input.revisions), input.deleted,
          std::move(input.body), mode};
}

Task<DocumentInput> read_document_body(Request& request) {
  const auto body = co_await request.json_body();
  if (!body) throw Error::bad_request("The request needs a JSON body.");
  co_return co_await request.call.attempt([&](Budget& budget) {
    budget.spend_bytes(body.text().size());
    return DocumentInput::parse(body);
  });
}

Task<Response> write_deletion(Request& request) {
  Edit edit{std::string(request.arguments.front()), {}, true, "{}"};
  take_named_revision(request, edit.revisions);
  return write_and_respond(request, std::move(edit));
}

/// The live or local document that the request names. Throws `not_found`.
Document read_existing(const Request& request, Budget& budget) {
  const auto id = request.arguments.front();
  auto& shard = request.database->shard_of(id);
  if (is_local_id(id)) {
    auto record = request.database->shard_of_local(request.scope, id).local_document(request.scope, id, budget);
    if (!record) throw Error::not_found("missing");
    return std::move(*record).as_document(id);
  }
  if (request.scope && !request.scope->contains(id)) throw Error::not_found("missing");
  if (auto error = document_id_error(id, request.database->partitioned())) throw *error;
  RevisionPath named;
  take_named_revision(request, named);
  RevisionsRequest wanted{std::string(id)};
  if (!named.empty()) wanted = {std::string(id), RevisionsRequest::Which::listed, {named.newest()}};
  auto reply = shard.revisions(wanted, budget);
  if (reply.found.empty()) throw Error::not_found("missing");
  if (reply.found.front().document.deleted) throw Error::not_found("deleted");
  return std::move(reply.found.front().document);
}

/// `Destination` is an id, and to overwrite a document `?rev=` and its revision.
Edit copy_destination(const Request& request) {
  const auto text = request.head.header("destination");
  if (text.empty()) throw Error::bad_request("Destination header is mandatory for COPY.");
  if (text.starts_with("http://") || text.starts_with("https://")) {
    throw Error::bad_request("Destination URL must be relative.");
  }
  const auto question = std::min(text.find('?'), text.size());
  Edit edit{percent_decode(text.substr(0, question), request.settings.plus_is_space.is("true"))};
  for (const auto& [name, value] : Target::parse(text.substr(question), false).parameters) {
    if (name == "rev") edit.revisions = RevisionPath::of(Revision::parse(value));
  }
  return edit;
}

struct Bulk {
  std::vector<Edit> edits;
  std::vector<std::string> ids;
  bool replicated = false;
};

/// What is not a document fails the whole batch, as does a document that is too large. A bad id fails only its own,
/// except where PouchDB expects otherwise: a reserved one among new edits to a database without partitions.
Bulk parse_bulk(const Request& request, JsonView body, Budget& budget) {
  budget.spend(body.text().size() / 128);
  JsonView documents;
  Bulk bulk;
  bulk.replicated = request.options().flag("new_edits") == false;
  for (const auto& [name, value] : body.members()) {
    if (name.equals("docs")) documents = value;
    if (name.equals("new_edits")) {
      if (!value.is_bool()) throw Error::bad_request("`new_edits` parameter must be a boolean.");
      bulk.replicated = value.is_false();
    }
    if (name.equals("all_or_nothing") && value.is_true()) {
      throw Error(ErrorKind::expectation_failed, "not_implemented", "all_or_nothing is not supported");
    }
  }
  if (!documents) throw Error::bad_request("POST body must include `docs` parameter.");
  if (!documents.is_array()) throw Error::bad_request("`docs` parameter must be an array.");
  for (const auto document : documents.elements()) {
    budget.spend();
    auto edit = edit_of(DocumentInput::parse(document), bulk.replicated ? EditMode::replicated : EditMode::interactive);
    if (!bulk.replicated && !request.database->partitioned() && edit.id.starts_with('_')) {
      if (auto error = document_id_error(edit.id, false)) throw *error;
    }
    if (auto error = content_error(edit, request.settings)) throw *error;
    bulk.ids.push_back(edit.id);
    bulk.edits.push_back(std::move(edit));
  }
  return bulk;
}

/// A fault of the server that met every document is the request's error, so that clients back off and try again.
void throw_if_server_failed(const std::vector<EditResult>& results) {
  const auto is_server_fault = [](const EditResult& result) {
    const auto* error = std::get_if<Error>(&result);
    return error != nullptr && (error->kind() == ErrorKind::internal || error->kind() == ErrorKind::unavailable);
  };
  if (!results.empty() && std::ranges::all_of(results, is_server_fault)) throw std::get<Error>(results.front());
}

}  // namespace

Task<Response> put_document(Request& request) {
  const auto id = id_to_write(request);
  const auto mode = request.options().flag("new_edits") == false ? EditMode::replicated : EditMode::interactive;
  Edit edit{std::string(id), {}, false, {}, mode};
  Uploads uploads;
  if (request.head.media_type() == "multipart/related") {
    co_await upload_multipart(request, edit, uploads);
  } else {
    auto input = co_await read_document_body(request);
    input.id = id;
    edit = edit_of(std::move(input), mode);
  }
  take_named_revision(request, edit.revisions);
  auto writing = write_and_respond(request, std::move(edit));
  co_return co_await writing;
}

Task<Response> post_document(Request& request) {
  request.require_json_content_type();
  auto input = co_await read_document_body(request);
  auto writing = write_and_respond(request, edit_of(std::move(input), EditMode::interactive));
  co_return co_await writing;
}

Task<Response> delete_document(Request& request) {
  const auto id = id_to_write(request);
  const auto document = co_await request.call.attempt(
      [&](Budget& budget) { return request.database->shard_of(id).document(id, budget); });
  if (!document || document->deleted) throw Error::not_found(document ? "deleted" : "missing");
  co_return co_await write_deletion(request);
}

Task<Response> delete_local_document(Request& request) {
  co_await request.call.attempt([&](Budget& budget) { return read_existing(request, budget); });
  co_return co_await write_deletion(request);
}

Task<Response> copy_document(Request& request) {
  auto edit = copy_destination(request);
  auto source = co_await request.call.attempt([&](Budget& budget) { return read_existing(request, budget); });
  edit.body = std::move(source.body);
  Uploads uploads;
  co_await upload_copies(request, source.id, edit, uploads);
  auto writing = write_and_respond(request, std::move(edit));
  co_return co_await writing;
}

Task<Response> bulk_docs(Request& request) {
  const auto body = co_await request.json_object_body();
  auto bulk = co_await request.call.attempt([&](Budget& budget) { return parse_bulk(request, body, budget); });
  std::vector<std::string> revisions;
  if (bulk.replicated) {
    for (const auto& edit : bulk.edits)
      revisions.push_back(edit.revisions.empty() ? "" : edit.revisions.newest().text());
  }
  auto writing = write_documents(request.call, *request.database, request.author, std::move(bulk.edits));
  const auto results = co_await writing;
  throw_if_server_failed(results);

  // What has been written must be reported, however long it took.
  std::string answer;
  JsonWriter json(answer);
  json.begin_array();
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (const auto* error = std::get_if<Error>(&results[i])) {
      json.begin_object().member("id", bulk.ids[i]);
      if (bulk.replicated) json.member("rev", revisions[i]);
      // PouchDB abandons a push on any other error than a refusal.
      const bool refused =
          bulk.replicated && error->kind() == ErrorKind::invalid && error->name().starts_with("illegal_");
      put_error_members(json, refused ? Error(ErrorKind::forbidden, "forbidden", error->reason()) : *error);
      json.end_object();
    } else if (!bulk.replicated) {
      put_written(json, bulk.ids[i], std::get<Revision>(results[i]));
    }
  }
  json.end_array();
  co_return Response::of_json(std::move(answer), 201);
}

}  // namespace sectional::handlers
