#include <algorithm>

#include "http/api/documents/document_route.hpp"
#include "http/api/documents/keyed_write.hpp"
#include "http/api/documents/uploads.hpp"
#include "http/middleware/metering.hpp"
#include "http/routing/handlers.hpp"
#include "server/write/writes.hpp"

namespace sectional::handlers {
namespace {

Task<DocumentInput> read_document_body(Request& request) {
  const auto body = co_await request.json_body(Request::Content::documents);
  if (!body) throw Error::bad_request("The request needs a JSON body.");
  co_return co_await request.call.attempt([&](Budget& budget) {
    budget.spend_bytes(body.text().size());
    return DocumentInput::parse(body);
  });
}

/// `check_exists` throws if there is nothing to delete.
Task<Response> write_deletion(Request& request, std::function<void(Budget&)> check_exists) {
  auto refusal = co_await refusal_in(request, request.call.attempt(std::ref(check_exists)));
  Edit edit{std::string(request.arguments.front()), {}, true, "{}"};
  take_named_revision(request, edit.revisions);
  auto writing = write_and_respond(request, std::move(edit), {}, std::move(refusal));
  co_return co_await writing;
}

/// The live or local document that the request names. Throws `not_found`.
Document read_existing(const Request& request, Budget& budget) {
  const auto id = request.arguments.front();
  if (is_local_id(id)) return require_live(read_document(request, id, {}, budget));
  if (request.scope && !request.scope->contains(id)) throw Error::not_found("missing");
  if (auto error = document_id_error(id, request.database->partitioned())) throw *error;
  RevisionPath named;
  take_named_revision(request, named);
  return require_live(read_document(request, id, named, budget));
}

/// Parses the `Destination` header: a document id, plus `?rev=` and a revision to overwrite an existing document.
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

Task<void> copy_source(Request& request, Edit& edit, Uploads& uploads) {
  auto source = co_await request.call.attempt([&](Budget& budget) { return read_existing(request, budget); });
  edit.body = std::move(source.body);
  co_await upload_copies(request, source.id, request.database, edit, uploads);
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
    request.memory.resize(request.memory.size() + overhead_of(edit));
  }
  take_named_revision(request, edit.revisions);
  auto writing = write_and_respond(request, std::move(edit));
  co_return co_await writing;
}

Task<Response> post_document(Request& request) {
  request.require_json_content_type();
  auto input = co_await read_document_body(request);
  if (!input.id) input.id = new_document_id(request);
  request.name_document(*input.id);
  co_await admit_partitions(request);
  auto edit = edit_of(std::move(input), EditMode::interactive);
  request.memory.resize(request.memory.size() + overhead_of(edit));
  auto writing = write_and_respond(request, std::move(edit));
  co_return co_await writing;
}

Task<Response> delete_document(Request& request) {
  return write_deletion(request, [&request, id = id_to_write(request)](Budget& budget) {
    require_live(read_document(request, id, {}, budget));
  });
}

Task<Response> delete_local_document(Request& request) {
  return write_deletion(request, [&request](Budget& budget) { read_existing(request, budget); });
}

Task<Response> copy_document(Request& request) {
  auto edit = copy_destination(request);
  if (!request.author.reaches(edit.id)) throw out_of_reach();
  if (PartitionKey::of_document(edit.id) != PartitionKey::of_document(request.arguments.front()) && !request.scope)
    request.name_document(edit.id);
  co_await admit_partitions(request);
  Uploads uploads;
  auto refusal = co_await refusal_in(request, copy_source(request, edit, uploads));
  auto writing = write_and_respond(request, std::move(edit), {}, std::move(refusal));
  co_return co_await writing;
}

}  // namespace sectional::handlers
