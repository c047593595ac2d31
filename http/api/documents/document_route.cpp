#include "http/api/documents/document_route.hpp"

#include "base/json/json_writer.hpp"
#include "http/api/documents/keyed_write.hpp"
#include "http/message/preconditions.hpp"
#include "server/write/writes.hpp"

namespace sectional {
namespace {

/// Checks `If-None-Match` on a document's `PUT` or `DELETE`. A write that races with the check makes the edit conflict.
Task<void> check_if_none_match(Request& request, const std::string& id) {
  const auto& method = request.head.method;
  if (request.arguments.size() != 1 || (method != "PUT" && method != "DELETE")) co_return;
  const auto stored =
      co_await request.call.attempt([&](Budget& budget) { return read_document(request, id, {}, budget); });
  if (stored && !stored->deleted && is_listed_in_if_none_match(request.head, stored->revision.text())) {
    throw precondition_failed("If-None-Match");
  }
}

}  // namespace

std::string_view id_to_read(const Request& request) {
  const auto id = request.arguments.front();
  if (request.scope && !request.scope->contains(id)) throw Error::not_found("missing");
  const auto error = document_id_error(id, request.database->partitioned());
  if (!error) return id;
  // An unknown name that starts with an underscore is more likely meant as a route.
  const bool lacks_partition = !id.starts_with('_') && id.find(':') == std::string_view::npos;
  throw lacks_partition && request.database->partitioned() ? *error : Error::not_found("missing");
}

std::string_view id_to_write(const Request& request) {
  const auto id = request.arguments.front();
  if (request.scope && !is_local_id(id) && !request.scope->contains(id)) {
    throw Error::forbidden("The document is not in this partition.");
  }
  if (auto error = document_id_error(id, request.database->partitioned())) throw *error;
  return id;
}

std::optional<Document> read_document(const Request& request, std::string_view id, const RevisionPath& named,
                                      Budget& budget) {
  if (is_local_id(id)) {
    auto record = request.database->shard_of_local(request.scope, id)->local_document(request.scope, id, budget);
    return record ? std::optional(std::move(*record).as_document(id)) : std::nullopt;
  }
  const auto shard = request.database->shard_of(id);
  if (named.empty()) return shard->document(id, budget);
  auto reply = shard->revisions({std::string(id), RevisionsRequest::Select::listed, {named.newest()}}, budget);
  return reply.found.empty() ? std::nullopt : std::optional(std::move(reply.found.front().document));
}

Document require_live(std::optional<Document> document) {
  if (!document || document->deleted) throw Error::not_found(document ? "deleted" : "missing");
  return std::move(*document);
}

void put_written(JsonWriter& json, std::string_view id, const Revision& revision) {
  json.begin_object().member("ok", true).member("id", id).member("rev", revision.text()).end_object();
}

void take_named_revision(const Request& request, RevisionPath& revisions) {
  const auto agree = [&](std::string_view text, const char* complaint) {
    auto named = Revision::parse(text);
    if (revisions.empty()) revisions = RevisionPath::of(named);
    if (revisions.newest() != named) throw Error::bad_request(complaint);
  };
  if (const auto text = request.options().text({"rev"})) {
    agree(*text, "Document rev from request body and query string have different values");
  }
  if (auto tag = request.head.header("if-match"); !tag.empty()) {
    if (!revisions.empty() && is_listed_in_if_match(request.head, revisions.newest().text())) return;
    if (tag.size() > 1 && tag.starts_with('"') && tag.ends_with('"')) tag = tag.substr(1, tag.size() - 2);
    agree(tag, "Document rev and etag have different values");
  }
}

std::string location_of(const Request& request, std::string_view id, std::string_view attachment) {
  const auto reserved = is_design_id(id) ? kDesignPrefix.size() : 0;
  const auto partition = request.scope ? "/_partition/" + percent_encode(request.scope->text()) : "";
  return request.url("/" + percent_encode(request.database->name()) + partition + "/" +
                     std::string(id.substr(0, reserved)) + percent_encode(id.substr(reserved)) +
                     (attachment.empty() ? "" : "/" + percent_encode(attachment)));
}

Task<Response> write_and_respond(Request& request, Edit edit, std::string_view attachment,
                                 std::optional<Error> refusal) {
  auto id = edit.id;
  const bool deletes = request.head.method == "DELETE" || (edit.deleted && request.head.method != "POST");
  if (!refusal && !request.head.header("if-none-match").empty())
    refusal = co_await refusal_in(request, check_if_none_match(request, id));
  WriteRequest edits;
  edits.edits.push_back(std::move(edit));
  auto writing = write_once(request, std::move(edits), write_documents, std::move(refusal));
  const auto answer = co_await writing;
  if (answer.error() != nullptr) co_return failure_response(answer);
  const auto& revision = std::get<Revision>(answer.results.front());
  if (!answer.ids.empty()) id = answer.ids.front();

  std::string body;
  JsonWriter json(body);
  // The write is on disk all the same; `batch=ok` only changes the answer.
  if (request.options().text({"batch"}) == "ok") {
    json.begin_object().member("ok", true).member("id", id).end_object();
    co_return marking_repeat(Response::of_json(std::move(body), 202), answer);
  }
  put_written(json, id, revision);
  auto response = Response::of_json(std::move(body), deletes ? 200 : 201);
  response.add_etag(revision.text());
  if (!deletes) response.add_header("Location", location_of(request, id, attachment));
  co_return marking_repeat(std::move(response), answer);
}

Response aborted_response(std::string_view reason, const std::function<void(JsonWriter&)>& put_results) {
  auto body = json_object(
      [&](JsonWriter& json) { put_results(json.member("error", "aborted").member("reason", reason).key("results")); });
  return Response::of_json(std::move(body), 409);
}

}  // namespace sectional
