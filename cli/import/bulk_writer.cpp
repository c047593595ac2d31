#include "cli/import/bulk_writer.hpp"

#include <nlohmann/json.hpp>

#include <map>

#include "base/json/json_writer.hpp"
#include "cli/common/console.hpp"

namespace sectional {
namespace {

/// Stored documents may be much larger than the records that they are compared with.
constexpr std::size_t kMaxStoredBytes = std::size_t{1} << 30;

/// The text of the document's members in their order, without `_rev`.
std::string members_of(JsonView document) {
  std::string members;
  for (const auto& member : document.members()) {
    if (!member.name.equals("_rev")) members += member.text();
  }
  return members;
}

/// The document without the members that a server adds or changes, for comparison.
nlohmann::json content_of(JsonView document) {
  auto content = nlohmann::json::parse(document.text());
  for (const auto* name : {"_rev", "_conflicts", "_deleted_conflicts", "_local_seq", "_revs_info"}) content.erase(name);
  if (const auto attachments = content.find("_attachments"); attachments != content.end()) {
    for (auto& attachment : *attachments) attachment = attachment.is_object() ? attachment["data"] : nullptr;
  }
  return content;
}

bool same_content(JsonView a, JsonView b) {
  return members_of(a) == members_of(b) || content_of(a) == content_of(b);
}

/// The answer's list, checked to have an item for each document.
JsonItems<JsonView> item_for_each(JsonView list, std::size_t documents, const Remote& remote) {
  if (list.is_array() && list.size() == documents) return list.elements();
  throw Error::internal("bad_answer", remote.label() + " did not answer for each document of a batch.");
}

}  // namespace

void BulkWriter::write(std::span<const NewDocument> batch) {
  std::vector<NewDocument> conflicts;
  send(batch, conflicts);
  if (conflicts.empty()) return;
  const auto replacements = compare_with_stored(conflicts);
  conflicts.clear();
  send(replacements, conflicts);
  for (const auto& document : conflicts) {
    refuse_(document.place, "Another record or writer has just changed " + in_quotes(document.id) + ".");
  }
}

void BulkWriter::send(std::span<const NewDocument> batch, std::vector<NewDocument>& conflicts) {
  if (batch.empty()) return;
  std::string body;
  JsonWriter json(body);
  const bool merges = if_different_ == IfDifferent::merge;
  json.begin_object().member("new_edits", !merges).key("docs").begin_array();
  for (const auto& document : batch) json.raw(document.json);
  json.end_array().end_object();
  const auto reply = remote_.send({.method = "POST", .target = "/_bulk_docs", .body = body});

  // One document that is too large or malformed fails its whole batch. Halving finds it.
  if (reply.status == 400 || reply.status == 412 || reply.status == 413) {
    const auto failure = remote_.failure(reply);
    // A 400 that does not come from a database server says nothing about the records.
    if (reply.status == 400 && !Remote::is_database_error(reply)) throw Error(failure);
    if (batch.size() == 1) return refuse_(batch.front().place, failure.reason());
    send(batch.first(batch.size() / 2), conflicts);
    send(batch.subspan(batch.size() / 2), conflicts);
    return;
  }
  const auto answer = remote_.json_of(reply);
  if (merges) return count_merged(batch, JsonView(answer));
  auto document = batch.begin();
  for (const auto result : item_for_each(JsonView(answer), batch.size(), remote_)) {
    if (const auto error = result["error"]; !error) {
      ++totals_.written;
    } else if (error.equals("conflict")) {
      conflicts.push_back(*document);
    } else {
      refuse_(document->place, "The server refused " + in_quotes(document->id) + " as " + describe_refusal(result));
    }
    ++document;
  }
}

void BulkWriter::count_merged(std::span<const NewDocument> batch, JsonView refusals) {
  if (!refusals.is_array())
    throw Error::internal("bad_answer", remote_.label() + " did not answer a batch with a list.");
  std::map<std::pair<std::string, std::string>, JsonView> by_revision;
  for (const auto result : refusals.elements()) {
    if (result["error"]) by_revision[{result["id"].as_text(), result["rev"].as_text()}] = result;
  }
  for (const auto& document : batch) {
    const auto refusal = by_revision.find({document.id, JsonView(document.json)["_rev"].as_text()});
    if (refusal == by_revision.end()) {
      ++totals_.written;
    } else {
      refuse_(document.place,
              "The server refused " + in_quotes(document.id) + " as " + describe_refusal(refusal->second));
    }
  }
}

std::vector<NewDocument> BulkWriter::compare_with_stored(const std::vector<NewDocument>& conflicts) {
  std::string body;
  JsonWriter json(body);
  json.begin_object().key("keys").begin_array();
  for (const auto& document : conflicts) json.value(document.id);
  json.end_array().end_object();
  const auto answer = remote_.json_of(remote_.send({.method = "POST",
                                                    .target = "/_all_docs?include_docs=true&attachments=true",
                                                    .body = body,
                                                    .max_reply_bytes = kMaxStoredBytes}));

  std::vector<NewDocument> replacements;
  auto document = conflicts.begin();
  for (const auto row : item_for_each(JsonView(answer)["rows"], conflicts.size(), remote_)) {
    const auto stored = row["doc"];
    if (stored.is_object() && same_content(stored, JsonView(document->json))) {
      ++totals_.already_there;
    } else if (if_different_ == IfDifferent::overwrite) {
      auto& replacement = replacements.emplace_back(*document);
      if (const auto revision = stored["_rev"])
        replacement.json.insert(1, "\"_rev\":" + std::string(revision.text()) + ",");
    } else {
      refuse_(document->place, "A different document has the id " + in_quotes(document->id) +
                                   ". Choose an --id that is unique, or replace it with --overwrite.");
    }
    ++document;
  }
  return replacements;
}

}  // namespace sectional
