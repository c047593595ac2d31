#include <algorithm>

#include "base/json/json_parse.hpp"
#include "http/api/common/attachment_data.hpp"
#include "http/api/common/query_response.hpp"
#include "http/api/documents/document_route.hpp"
#include "http/api/documents/revision_json.hpp"
#include "http/message/errors.hpp"
#include "http/message/preconditions.hpp"
#include "http/middleware/authorisation.hpp"
#include "http/routing/handlers.hpp"

namespace sectional::handlers {
namespace {

using Select = RevisionsRequest::Select;

/// Responds with the JSON and its ETag: 304 if the client has this revision, and 412 if `If-Match` names another.
Response with_etag(const Request& request, const Revision& revision, std::string json) {
  const auto tag = revision.text();
  check_if_match(request.head, {tag});
  auto response = is_listed_in_if_none_match(request.head, tag) ? Response{304} : Response::of_json(std::move(json));
  response.add_etag(tag);
  return response;
}

Response read_winner(const Request& request, Shard& shard, std::string_view id, Budget& budget) {
  const bool needs_only_length = request.head.method == "HEAD" && !shows_secrets(request);
  auto document = shard.read_winner(id, needs_only_length ? LargeBodies::skip : LargeBodies::read, budget);
  if (!document || document->deleted) return error_response(Error::not_found(document ? "deleted" : "missing"));
  hide_secrets(request, *document);
  auto response = with_etag(request, document->revision, document_json(*document));
  // The body's members would come after a comma, without their braces.
  if (document->skipped_bytes > 0) response.length = response.body.size() + document->skipped_bytes - 1;
  return response;
}

RevisionsReply find_all(const Request& request, Shard& shard, const RevisionsRequest& wanted, Budget& budget) {
  auto reply = shard.revisions(wanted, budget);
  for (auto& found : reply.found) hide_secrets(request, found.document);
  return reply;
}

FoundRevision find_one(const Request& request, Shard& shard, const RevisionsRequest& wanted, Budget& budget) {
  auto reply = find_all(request, shard, wanted, budget);
  if (reply.found.empty()) throw Error::not_found("missing");
  auto& found = *std::ranges::max_element(reply.found, {}, [](const FoundRevision& one) {
    return std::pair(!one.document.deleted, one.document.revision);
  });
  if (wanted.select == Select::winner && found.document.deleted) throw Error::not_found("deleted");
  check_if_match(request.head, {found.document.revision.text()});
  return std::move(found);
}

/// Whether the response depends only on the revision read. If not, the revision is not a valid ETag for it.
bool depends_on_revision_alone(const ReadOptions& options) {
  const auto& extras = options.extras;
  return !extras.conflicts && !extras.deleted_conflicts && !extras.local_seq && !options.revs_info;
}

bool accepts_multipart(const RequestHead& head) {
  return head.header("accept").empty() || head.header_has("accept", "multipart/") || head.header_has("accept", "*/*");
}

Task<Response> read_with_attachments(Request& request, const RevisionsRequest& wanted, const ReadOptions& options) {
  std::string tag;
  bool is_cached = false;
  std::string content_type = "application/json";
  const OpenQuery open = [&](QuerySource& source) {
    auto found = find_one(request, source.shard_of(wanted.id), wanted, source.budget());
    tag = found.document.revision.text();
    is_cached = is_listed_in_if_none_match(request.head, tag) && depends_on_revision_alone(options);
    if (is_cached) return text_result("");
    std::string text;
    JsonWriter json(text);
    if (accepts_multipart(request.head)) {
      content_type = put_revision_body(text, std::move(found), options);
    } else {
      put_revision_json(json, std::move(found), options);
    }
    return with_attachment_data(source, text_result(std::move(text)));
  };
  auto response = co_await respond_with_query(request, open, "");
  if (is_cached) response.status = 304;
  response.content_type = content_type;
  response.add_etag(tag);
  co_return response;
}

Response read_revision(const Request& request, Shard& shard, const RevisionsRequest& wanted, const ReadOptions& options,
                       Budget& budget) {
  auto found = find_one(request, shard, wanted, budget);
  const auto revision = found.document.revision;
  std::string body;
  JsonWriter json(body);
  put_revision_json(json, std::move(found), options);
  if (!depends_on_revision_alone(options)) return Response::of_json(std::move(body));
  return with_etag(request, revision, std::move(body));
}

void parse_open_revs(const std::string& text, RevisionsRequest& wanted) {
  wanted.select = text == "all" ? Select::leaves : Select::listed;
  if (text == "all") return;
  wanted.revisions = parse_revision_list(JsonView(parse_json(text, 1)));
}

/// The answer to `open_revs`: a JSON array, or with a writer `multipart/mixed`.
class OpenRevisions final : public ResultWriter {
 public:
  OpenRevisions(RevisionsReply reply, ReadOptions options, std::optional<MultipartWriter> multipart)
      : reply_(std::move(reply)), options_(std::move(options)), multipart_(std::move(multipart)) {}

  bool write_next(std::string& out) override {
    if (next_ == 0 && !multipart_) out += '[';
    if (next_ == reply_.found.size() + reply_.missing.size()) {
      multipart_ ? multipart_->finish(out) : out.push_back(']');
      return false;
    }
    if (next_ > 0 && !multipart_) out += ',';
    JsonWriter json(out);
    if (next_ >= reply_.found.size()) {
      if (multipart_) multipart_->begin_part(out, kErrorPartHeaders);
      json.begin_object().member("missing", reply_.missing[next_ - reply_.found.size()].text()).end_object();
    } else if (multipart_) {
      put_revision_part(out, *multipart_, std::move(reply_.found[next_]), options_);
    } else {
      put_revision_json(json.begin_object().key("ok"), std::move(reply_.found[next_]), options_);
      json.end_object();
    }
    ++next_;
    return true;
  }

 private:
  RevisionsReply reply_;
  ReadOptions options_;
  std::optional<MultipartWriter> multipart_;
  std::size_t next_ = 0;
};

Task<Response> read_open_revisions(Request& request, const RevisionsRequest& wanted, ReadOptions& options) {
  const auto multipart =
      accepts_multipart(request.head) ? std::optional(MultipartWriter("multipart/mixed")) : std::nullopt;
  options.attachments = options.attachments || multipart;
  const OpenQuery open = [&](QuerySource& source) {
    auto reply = find_all(request, source.shard_of(wanted.id), wanted, source.budget());
    if (wanted.select == Select::leaves && reply.found.empty()) throw Error::not_found("missing");
    return with_attachment_data(source, std::make_unique<OpenRevisions>(std::move(reply), options, multipart));
  };
  const std::string_view ending = multipart ? "" : "\n";
  auto response = co_await respond_with_query(request, open, ending);
  if (multipart) response.content_type = multipart->content_type();
  co_return response;
}

}  // namespace

Task<Response> get_document(Request& request) {
  const auto id = id_to_read(request);
  if (request.target.parameters.empty()) {
    co_return co_await request.call.attempt(
        [&](Budget& budget) { return read_winner(request, *request.database->shard_of(id), id, budget); });
  }

  const auto parameters = request.options();
  auto options = ReadOptions::parse(parameters, request.token_form());
  auto wanted = options.request_for(std::string(id));
  if (const auto open_revs = parameters.text({"open_revs"})) {
    parse_open_revs(*open_revs, wanted);
    co_return co_await read_open_revisions(request, wanted, options);
  }
  if (const auto revision = parameters.text({"rev"})) {
    wanted.select = Select::listed;
    wanted.revisions.push_back(Revision::parse(*revision));
  }
  if (options.attachments) co_return co_await read_with_attachments(request, wanted, options);
  co_return co_await request.call.attempt(
      [&](Budget& budget) { return read_revision(request, *request.database->shard_of(id), wanted, options, budget); });
}

Task<Response> get_local_document(Request& request) {
  const auto id = request.arguments.front();
  auto stored = co_await request.call.attempt([&](Budget& budget) { return read_document(request, id, {}, budget); });
  const auto document = require_live(std::move(stored));
  check_if_match(request.head, {document.revision.text()});
  co_return Response::of_json(document_json(document));
}

}  // namespace sectional::handlers
