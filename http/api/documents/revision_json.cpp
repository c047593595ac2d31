#include "http/api/documents/revision_json.hpp"

#include <algorithm>
#include <array>

#include "http/api/common/attachment_data.hpp"
#include "http/message/message.hpp"

namespace sectional {

ReadOptions ReadOptions::parse(const Options& options, TokenForm form) {
  const auto on = [&](std::string_view name) { return options.text({name}) == "true"; };
  const bool meta = on("meta");
  const auto since = options.json({"atts_since"});
  return {{meta || on("conflicts"), on("local_seq") && form == TokenForm::plain, meta || on("deleted_conflicts")},
          on("revs"),
          meta || on("revs_info"),
          on("latest"),
          on("attachments") || since,
          since ? parse_revision_list(JsonView(*since)) : std::vector<Revision>()};
}

RevisionsRequest ReadOptions::request_for(std::string id) const {
  return {std::move(id), RevisionsRequest::Select::winner, {}, latest, revs || !atts_since.empty(), revs_info};
}

std::vector<Revision> parse_revision_list(JsonView list) {
  if (!list.is_array()) throw Error::bad_request("Expected an array of revisions.");
  std::vector<Revision> revisions;
  for (const auto text : list.elements())
    revisions.push_back(Revision::parse(text.is_string() ? text.as_string() : ""));
  return revisions;
}

namespace {

/// The generation of the newest ancestor that the client has.
std::uint64_t known_generation(const RevisionPath& path, const ReadOptions& options) {
  std::uint64_t known = 0;
  for (const auto& revision : options.atts_since) {
    const auto steps = path.generation - revision.generation;
    if (steps < path.hashes.size() && path.hashes[steps] == revision.hash) known = std::max(known, revision.generation);
  }
  return known;
}

void put_members(JsonWriter& json, const FoundRevision& found, const ReadOptions& options) {
  begin_document_json(json, found.document, options.extras);
  if (options.revs) {
    json.key("_revisions").begin_object().member("start", found.path.generation).key("ids").begin_array();
    for (const auto& hash : found.path.hashes) json.value(hash);
    json.end_array().end_object();
  }
  if (options.revs_info) {
    constexpr std::array kWords{"available", "deleted", "missing"};
    json.key("_revs_info").begin_array();
    for (std::size_t i = 0; i < found.availability.size(); ++i) {
      json.begin_object().member("rev", found.path.at(i).text());
      json.member("status", kWords.at(static_cast<std::size_t>(found.availability[i]))).end_object();
    }
    json.end_array();
  }
  json.end_object();
}

}  // namespace

void put_revision_json(JsonWriter& json, FoundRevision found, const ReadOptions& options) {
  if (options.attachments) expand_stubs(found.document, known_generation(found.path, options), AttachmentForm::base64);
  put_members(json, found, options);
}

std::string put_revision_body(std::string& out, FoundRevision found, const ReadOptions& options) {
  JsonWriter json(out);
  if (!options.attachments || !has_attachments(found.document.body)) {
    put_members(json, found, options);
    return "application/json";
  }
  const auto following = expand_stubs(found.document, known_generation(found.path, options), AttachmentForm::bytes);
  MultipartWriter related("multipart/related");
  related.begin_part(out, "Content-Type: application/json\r\n");
  put_members(json, found, options);
  for (const auto& attachment : following) {
    std::string headers;
    put_header(headers, "Content-Disposition", "attachment; filename=" + json_string(attachment.name));
    put_header(headers, "Content-Type", attachment.content_type);
    put_header(headers, "Content-Length", std::to_string(attachment.length));
    related.begin_part(out, headers);
    put_attachment_reference(out, found.document.id, attachment, AttachmentForm::bytes);
  }
  related.finish(out);
  return related.content_type();
}

void put_revision_part(std::string& out, MultipartWriter& multipart, FoundRevision found, const ReadOptions& options,
                       std::string headers) {
  std::string body;
  put_header(headers, "Content-Type", put_revision_body(body, std::move(found), options));
  multipart.begin_part(out, headers);
  out += body;
}

}  // namespace sectional
