#include <algorithm>

#include "http/attachment_data.hpp"
#include "http/document_route.hpp"
#include "http/handlers/handlers.hpp"
#include "http/uploads.hpp"
#include "model/json_writer.hpp"
#include "model/text.hpp"

namespace sectional::handlers {
namespace {

/// A name's slashes may come raw. Throws `bad_request` for a document that can have no attachments.
std::string attachment_name(const Request& request) {
  if (is_local_id(request.arguments.front())) throw Error::bad_request("_local documents do not accept attachments.");
  std::string name;
  for (std::size_t i = 1; i < request.arguments.size(); ++i)
    name.append(i == 1 ? "" : "/").append(request.arguments[i]);
  return name;
}

/// The named revision, or without one the winner. Nothing if the shard lacks it.
std::optional<Document> read_revision(const Request& request, std::string_view id, const RevisionPath& named,
                                      Budget& budget) {
  const auto shard = request.database->shard_of(id);
  if (named.empty()) return shard->document(id, budget);
  auto reply = shard->revisions({std::string(id), RevisionsRequest::Which::listed, {named.newest()}}, budget);
  return reply.found.empty() ? std::nullopt : std::optional(std::move(reply.found.front().document));
}

/// Gives the edit the revision that the request names, and reads it, or without one the winner.
Task<std::optional<Document>> read_parent(Request& request, Edit& edit) {
  take_named_revision(request, edit.revisions);
  auto parent = co_await request.call.attempt(
      [&](Budget& budget) { return read_revision(request, edit.id, edit.revisions, budget); });
  if (!edit.revisions.empty() && !parent) throw Error(ErrorKind::conflict, "not_found", "missing_rev");
  co_return parent;
}

Attachment attachment_of(const std::optional<Document>& document, bool named, const std::string& name) {
  if (!document || (document->deleted && !named)) throw Error::not_found(document ? "deleted" : "missing");
  for (auto& attachment : stored_attachments(document->body)) {
    if (attachment.name == name) return std::move(attachment);
  }
  throw Error::not_found("Document is missing attachment");
}

/// The body without that attachment, and with `entry` in its place if there is one.
std::string replace_attachment(std::string_view body, const std::string& name, std::string_view entry) {
  std::string entries;
  JsonWriter json(entries);
  json.begin_object();
  if (!entry.empty()) json.key(name).raw(entry);
  for (const auto& member : attachments_member(body).members()) {
    if (!member.name.equals(name)) json.raw(member.text());
  }
  json.end_object();
  return with_attachments_member(body, entries);
}

struct ByteRange {
  std::uint64_t begin;
  std::uint64_t end;
};

/// Nothing for a header that is absent, malformed or names several ranges: then the whole is sent.
std::optional<ByteRange> parse_range(std::string_view header, std::uint64_t length) {
  constexpr std::string_view kUnit = "bytes=";
  const auto dash = header.find('-');
  if (!header.starts_with(kUnit) || dash == std::string_view::npos) return std::nullopt;
  const auto first_text = header.substr(kUnit.size(), dash - kUnit.size());
  const auto first = parse_integer<std::uint64_t>(first_text);
  const auto last = parse_integer<std::uint64_t>(header.substr(dash + 1));
  ByteRange range{0, length};
  if (first && (last || dash + 1 == header.size())) {
    range = {*first, last && *last < length ? *last + 1 : length};
  } else if (first_text.empty() && last) {
    range.begin = length - std::min(length, *last);
  } else {
    return std::nullopt;
  }
  if (range.begin < range.end) return range;
  throw Error(ErrorKind::range_not_satisfiable, "requested_range_not_satisfiable", "Requested range not satisfiable");
}

class BlobStream final : public BodyStream {
 public:
  BlobStream(Request& request, std::shared_ptr<Shard> shard, Blob blob, ByteRange range)
      : request_(request), shard_(std::move(shard)), blob_(std::move(blob)), range_(range) {}

  Task<bool> produce(std::string& out) override {
    if (range_.begin == range_.end) co_return false;
    request_.restart_clock();
    const auto chunk = co_await request_.call.offload(
        [this](Budget& budget) { return shard_->chunk(blob_, range_.begin / kChunkBytes, budget); });
    const auto wanted = std::string_view(chunk).substr(range_.begin % kChunkBytes, range_.end - range_.begin);
    if (wanted.empty()) throw Error::corrupt("An attachment is shorter than its stored length.");
    out += wanted;
    range_.begin += wanted.size();
    co_return range_.begin < range_.end;
  }

 private:
  Request& request_;
  std::shared_ptr<Shard> shard_;
  Blob blob_;
  ByteRange range_;
};

}  // namespace

Task<Response> get_attachment(Request& request) {
  const auto name = attachment_name(request);
  const auto id = id_to_read(request);
  std::shared_ptr<Shard> shard;
  RevisionPath named;
  if (const auto revision = request.options().text({"rev"})) named = RevisionPath::of(Revision::parse(*revision));
  Attachment attachment;
  const auto blob = co_await request.call.attempt([&](Budget& budget) {
    attachment = attachment_of(read_revision(request, id, named, budget), !named.empty(), name);
    shard = request.database->shard_of(id);
    return find_blob(*shard, id, attachment.digest, budget);
  });

  const auto md5 = attachment.digest.substr(attachment.digest.find('-') + 1);
  Response response{200, "", attachment.content_type};
  response.add_header("ETag", '"' + md5 + '"');
  response.add_header("Accept-Ranges", "bytes");
  // A stored page gets an origin of its own and runs no scripts, so it cannot use a visitor's login.
  response.add_header("Content-Security-Policy", "sandbox");
  response.add_header("X-Content-Type-Options", "nosniff");
  if (client_has(request, '"' + md5 + '"')) {
    response.status = 304;
    co_return response;
  }
  const auto asked = parse_range(request.head.header("range"), blob.length);
  const auto range = asked.value_or(ByteRange{0, blob.length});
  if (asked) {
    response.status = 206;
    response.add_header("Content-Range", "bytes " + std::to_string(range.begin) + '-' + std::to_string(range.end - 1) +
                                             '/' + std::to_string(blob.length));
  } else {
    response.add_header("Content-MD5", md5);
  }
  response.length = range.end - range.begin;
  response.rest = std::make_unique<BlobStream>(request, shard, blob, range);
  co_return response;
}

Task<Response> put_attachment(Request& request) {
  const auto name = attachment_name(request);
  Edit edit{std::string(id_to_write(request))};
  const auto parent = co_await read_parent(request, edit);
  // The commit judges this again. Judging it here spares an upload that cannot succeed.
  if (edit.revisions.empty() && parent && !parent->deleted) throw Error::conflict();

  const auto type = request.head.header("content-type");
  const auto entry = R"({"follows":true,"content_type":)" +
                     json_string(type.empty() ? "application/octet-stream" : excerpt(type, 1000)) + "}";
  Uploads uploads;
  co_await upload_body(request, name, edit, uploads);
  const auto claimed = request.head.header("content-md5");
  if (!claimed.empty() && !edit.blobs.at(name).digest.ends_with(claimed)) {
    throw Error::invalid("content_md5_mismatch", "Possible message corruption.");
  }
  edit.body = replace_attachment(edit.revisions.empty() ? std::string_view("{}") : parent->body, name, entry);
  auto writing = write_and_respond(request, std::move(edit), name);
  co_return co_await writing;
}

Task<Response> delete_attachment(Request& request) {
  const auto name = attachment_name(request);
  Edit edit{std::string(id_to_write(request))};
  const auto parent = co_await read_parent(request, edit);
  attachment_of(parent, !edit.revisions.empty(), name);
  edit.body = replace_attachment(parent->body, name, "");
  auto writing = write_and_respond(request, std::move(edit));
  co_return co_await writing;
}

}  // namespace sectional::handlers
