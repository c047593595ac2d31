#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "http/api/common/attachment_data.hpp"
#include "http/api/documents/document_route.hpp"
#include "http/api/documents/keyed_write.hpp"
#include "http/api/documents/uploads.hpp"
#include "http/message/preconditions.hpp"
#include "http/routing/handlers.hpp"

namespace sectional::handlers {
namespace {

/// The attachment's name, which may span several path segments. Throws `bad_request` for a local document.
std::string attachment_name(const Request& request) {
  if (is_local_id(request.arguments.front())) throw Error::bad_request("_local documents do not accept attachments.");
  return request.joined_arguments(1);
}

RevisionPath revision_in_query(const Request& request) {
  const auto text = request.options().text({"rev"});
  return text ? RevisionPath::of(Revision::parse(*text)) : RevisionPath();
}

/// An attachment's entity tag is its MD5 in Base64.
std::string tag_of(const Attachment& attachment) {
  return attachment.digest.substr(attachment.digest.find('-') + 1);
}

std::optional<std::string> tag_in(const std::optional<Document>& document, const std::string& name) {
  if (!document || document->deleted) return std::nullopt;
  for (const auto& attachment : stored_attachments(document->body)) {
    if (attachment.name == name) return tag_of(attachment);
  }
  return std::nullopt;
}

/// Sets the edit's parent to the revision that the request names, and reads that revision, or the winner if none is
/// named. `If-Match` may hold a revision, as in CouchDB, or the attachment's entity tag. With a tag, the parent is the
/// revision that was found to have it.
Task<std::optional<Document>> read_parent(Request& request, Edit& edit, const std::string& name) {
  const auto condition = request.head.header("if-match");
  // A revision always contains a dash, and Base64 never does.
  const bool names_attachment = !condition.empty() && condition.find('-') == std::string_view::npos;
  if (names_attachment) {
    edit.revisions = revision_in_query(request);
  } else {
    take_named_revision(request, edit.revisions);
  }
  auto parent = co_await request.call.attempt(
      [&](Budget& budget) { return read_document(request, edit.id, edit.revisions, budget); });
  if (!edit.revisions.empty() && !parent) throw Error(ErrorKind::conflict, "not_found", "missing_rev");
  const auto tag = tag_in(parent, name);
  if (names_attachment) {
    if (!tag || !is_listed_in_if_match(request.head, *tag)) throw precondition_failed("If-Match");
    edit.revisions = RevisionPath::of(parent->revision);
  }
  if (tag && is_listed_in_if_none_match(request.head, *tag)) throw precondition_failed("If-None-Match");
  co_return parent;
}

Attachment attachment_of(const std::optional<Document>& document, bool named, const std::string& name) {
  if (!document || (document->deleted && !named)) throw Error::not_found(document ? "deleted" : "missing");
  for (auto& attachment : stored_attachments(document->body)) {
    if (attachment.name == name) return std::move(attachment);
  }
  throw Error::not_found("Document is missing attachment");
}

/// The document body with the attachment `name` replaced by `entry`, or removed if `entry` is empty.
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

/// Gives the edit the body to which the attachment is to be added.
Task<void> prepare_addition(Request& request, Edit& edit, const std::string& name) {
  auto parent = co_await read_parent(request, edit, name);
  // The commit checks for this conflict again. Checking here avoids an upload that cannot succeed.
  if (edit.revisions.empty() && parent && !parent->deleted) throw Error::conflict();
  if (!edit.revisions.empty()) edit.body = std::move(parent->body);
}

Task<void> prepare_removal(Request& request, Edit& edit, const std::string& name) {
  const auto parent = co_await read_parent(request, edit, name);
  attachment_of(parent, !edit.revisions.empty(), name);
  edit.body = replace_attachment(parent->body, name, "");
}

struct ByteRange {
  std::uint64_t begin;
  std::uint64_t end;
};

/// Parses `Range`. Nothing if it is absent, malformed or names several ranges: then the whole attachment is sent.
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
  return range;
}

class BlobStream final : public BodyStream {
 public:
  BlobStream(Request& request, std::shared_ptr<Shard> shard, Blob blob, ByteRange range)
      : request_(request), shard_(std::move(shard)), blob_(std::move(blob)), range_(range) {}

  Task<bool> produce(std::string& out) override {
    if (range_.begin == range_.end) co_return false;
    request_.reset_deadline();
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
  const auto named = revision_in_query(request);
  Attachment attachment;
  const auto blob = co_await request.call.attempt([&](Budget& budget) {
    const auto document = read_document(request, id, named, budget);
    attachment = attachment_of(document, !named.empty(), name);
    check_if_match(request.head, {tag_of(attachment), document->revision.text()});
    shard = request.database->shard_of(id);
    return find_blob(*shard, id, attachment.digest, budget);
  });

  const auto md5 = tag_of(attachment);
  Response response{200, "", attachment.content_type};
  response.add_etag(md5);
  response.add_header("Accept-Ranges", "bytes");
  // A stored page gets an origin of its own and runs no scripts, so it cannot use a visitor's login.
  response.add_header("Content-Security-Policy", "sandbox");
  response.add_header("X-Content-Type-Options", "nosniff");
  if (is_listed_in_if_none_match(request.head, md5)) {
    response.status = 304;
    co_return response;
  }
  const auto asked =
      passes_if_range(request.head, md5) ? parse_range(request.head.header("range"), blob.length) : std::nullopt;
  if (asked && asked->begin >= asked->end)
    throw Error(ErrorKind::range_not_satisfiable, "requested_range_not_satisfiable", "Requested range not satisfiable");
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
  Edit edit{std::string(id_to_write(request)), {}, false, "{}"};
  auto refusal = co_await refusal_in(request, prepare_addition(request, edit, name));

  const auto type = request.head.header("content-type");
  const auto entry = R"({"follows":true,"content_type":)" +
                     json_string(type.empty() ? "application/octet-stream" : excerpt(type, 1000)) + "}";
  Uploads uploads;
  co_await upload_body(request, name, edit, uploads);
  const auto claimed = request.head.header("content-md5");
  if (!claimed.empty() && !edit.blobs.at(name).digest.ends_with(claimed)) {
    throw Error::invalid("content_md5_mismatch", "Possible message corruption.");
  }
  edit.body = replace_attachment(edit.body, name, entry);
  auto writing = write_and_respond(request, std::move(edit), name, std::move(refusal));
  co_return co_await writing;
}

Task<Response> delete_attachment(Request& request) {
  const auto name = attachment_name(request);
  Edit edit{std::string(id_to_write(request))};
  auto refusal = co_await refusal_in(request, prepare_removal(request, edit, name));
  auto writing = write_and_respond(request, std::move(edit), {}, std::move(refusal));
  co_return co_await writing;
}

}  // namespace sectional::handlers
