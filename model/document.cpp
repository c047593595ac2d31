#include "model/document.hpp"

#include <algorithm>
#include <array>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "model/attachment.hpp"
#include "model/revision_tree.hpp"

namespace sectional {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kMostAncestors = 1'000'000;

/// Members that a read can add. They are dropped, so that what was read can be written back.
constexpr std::array kReadOnlyMembers{"_revs_info"sv, "_conflicts"sv, "_deleted_conflicts"sv, "_local_seq"sv};
/// The replicator's members, which are stored as part of the body.
constexpr std::array kStoredMembers{"_replication_state"sv, "_replication_state_time"sv, "_replication_state_reason"sv,
                                    "_replication_id"sv,    "_replication_stats"sv,      "_access"sv};

Error invalid_document(const std::string& reason) {
  return Error::invalid("doc_validation", reason);
}

RevisionPath parse_revisions(JsonView json) {
  const auto start = json["start"].as_integer();
  if (!start) throw invalid_document("_revisions.start isn't an integer.");
  const auto ids = json["ids"];
  if (!ids.is_array()) throw invalid_document("_revisions.ids isn't a array.");
  RevisionPath path{static_cast<std::uint64_t>(*start), {}};
  for (const auto id : ids.elements()) {
    if (path.hashes.size() == kMostAncestors) throw invalid_document("_revisions.ids has over a million revisions.");
    if (!id.is_string()) throw invalid_document("RevId isn't a string");
    path.hashes.push_back(Revision::parse("1-" + id.as_string()).hash);
  }
  if (*start < 0 || path.hashes.size() > path.generation + 1) {
    throw invalid_document("_revisions.ids has more revisions than _revisions.start allows.");
  }
  return path;
}

/// Returns false for a member that belongs in the body.
bool take_special_member(DocumentInput& input, JsonView& attachments, std::string_view name, JsonView value) {
  if (name == "_id") {
    if (!value.is_string()) throw Error::illegal_id("illegal_docid", "Document id must be a string");
    input.id = value.as_string();
  } else if (name == "_rev") {
    if (!value.is_string()) throw Error::bad_request("Invalid rev format");
    auto revision = Revision::parse(value.as_string());
    if (input.revisions.empty()) input.revisions = RevisionPath::of(std::move(revision));
  } else if (name == "_revisions" && value.is_object()) {
    input.revisions = parse_revisions(value);
  } else if (name == "_deleted" && value.is_bool()) {
    input.deleted = value.is_true();
  } else if (name == "_attachments" && value.is_object()) {
    attachments = value;
  } else if (std::ranges::count(kStoredMembers, name) != 0) {
    return false;
  } else if (std::ranges::count(kReadOnlyMembers, name) == 0) {
    throw invalid_document("Bad special document member: " + excerpt(name));
  }
  return true;
}

void put_revisions_member(JsonWriter& json, std::string_view name, const std::vector<Revision>& revisions) {
  if (revisions.empty()) return;
  json.key(name).begin_array();
  for (const auto& revision : revisions) json.value(revision.text());
  json.end_array();
}

}  // namespace

DocumentInput DocumentInput::parse(JsonView json) {
  if (!json.is_object()) throw Error::bad_request("Document must be a JSON object");
  DocumentInput input;
  input.body.reserve(json.text().size());
  JsonWriter body(input.body);
  body.begin_object();
  std::string scratch;
  JsonView attachments;
  for (const auto& member : json.members()) {
    const auto name = member.name.as_string(scratch);
    if (!name.starts_with('_') || !take_special_member(input, attachments, name, member.value)) body.raw(member.text());
  }
  body.end_object();
  if (attachments) input.body = with_attachments_member(input.body, attachments.text());
  return input;
}

void list_conflicts(const RevisionTree& tree, Document& winner) {
  for (const auto* leaf : tree.leaves()) {
    if (leaf->revision == winner.revision) continue;
    (leaf->deleted ? winner.deleted_conflicts : winner.conflicts).push_back(leaf->revision);
  }
}

void begin_document_json(JsonWriter& json, const Document& document, DocumentExtras extras) {
  const std::string_view body = document.body;
  auto& out = json.begin_object().next_value();
  put_json_string(out += R"("_id":)", document.id);
  document.revision.put_json(out += R"(,"_rev":)");
  if (body.size() > 2) json.raw(body.substr(1, body.size() - 2));
  if (document.deleted) json.member("_deleted", true);
  if (extras.conflicts) put_revisions_member(json, "_conflicts", document.conflicts);
  if (extras.deleted_conflicts) put_revisions_member(json, "_deleted_conflicts", document.deleted_conflicts);
  if (extras.local_seq) json.member("_local_seq", document.sequence);
}

void put_document_json(std::string& out, const Document& document, DocumentExtras extras) {
  JsonWriter json(out);
  begin_document_json(json, document, extras);
  json.end_object();
}

std::string document_json(const Document& document, DocumentExtras extras) {
  std::string out;
  out.reserve(document.id.size() + document.body.size() + 64);
  put_document_json(out, document, extras);
  return out;
}

}  // namespace sectional
