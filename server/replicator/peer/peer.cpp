#include "server/replicator/peer/peer.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/crypto/crypto.hpp"
#include "base/json/json_parse.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "model/ids.hpp"
#include "server/replicator/peer/revision_download.hpp"
#include "server/replicator/peer/revision_json.hpp"

namespace sectional::replicator {
namespace {

/// More would make a URL that servers refuse.
constexpr std::size_t kMostAncestors = 40;

std::string query_string(const Parameters& parameters) {
  std::string query;
  for (const auto& [name, value] : parameters) {
    query.append(query.empty() ? "?" : "&").append(url_encode(name)).append("=").append(url_encode(value));
  }
  return query;
}

std::string json_list(std::span<const std::string> texts) {
  std::string list;
  JsonWriter(list).array_of(texts);
  return list;
}

std::vector<std::string> texts_of(JsonView array) {
  std::vector<std::string> texts;
  for (const auto element : array.elements()) texts.push_back(element.as_text());
  return texts;
}

bool is_among(int status, std::initializer_list<int> statuses) {
  return std::ranges::count(statuses, status) != 0;
}

/// A revision that no database has.
std::string made_up_revision() {
  return "1-" + random_uuid();
}

std::string bulk_docs_body(std::span<const std::string> documents) {
  return json_object([&](JsonWriter& json) {
    json.member("new_edits", false).key("docs").begin_array();
    for (const auto& document : documents) json.raw(document);
    json.end_array();
  });
}

}  // namespace

std::string Peer::document_path(std::string_view id) const {
  const auto prefix = is_design_id(id) ? kDesignPrefix : is_local_id(id) ? kLocalPrefix : "";
  const auto name = id.substr(prefix.size());
  // A proxy would take `.` and `..` for steps in the path.
  const auto segment = name == "." ? "%2E" : name == ".." ? "%2E%2E" : url_encode(name);
  return endpoint_.path() + "/" + std::string(prefix) + segment;
}

std::string Peer::json_of(const HttpRequest& request, HttpReply reply) const {
  if (!reply.ok() || reply.too_large) throw session_.failure(request, reply);
  auto json = parse_json_or_missing(std::exchange(reply.body, {}), kMaxDepth);
  if (json.empty()) throw replication_failed(endpoint_.label + " answered with something other than JSON");
  return json;
}

Error Peer::malformed(std::string_view route) const {
  return replication_failed(endpoint_.label + " gave an answer to " + std::string(route) + " that is not CouchDB's");
}

std::optional<std::string> Peer::get(std::string target, std::initializer_list<int> absent_statuses) {
  const HttpRequest request{"GET", std::move(target)};
  auto reply = session_.send(request);
  if (is_among(reply.status, absent_statuses)) return std::nullopt;
  return json_of(request, std::move(reply));
}

std::optional<PeerInfo> Peer::info() {
  const auto text = get(endpoint_.path(), {404});
  if (!text) return std::nullopt;
  const JsonView json(*text);
  if (!json["update_seq"]) throw malformed("a request for its information");
  return PeerInfo{!endpoint_.partition_path.empty() || json["props"]["partitioned"].is_true(),
                  json["instance_start_time"].as_text()};
}

void Peer::create(const Parameters& parameters) {
  const HttpRequest request{"PUT", endpoint_.database_path + query_string(parameters)};
  const auto reply = session_.send(request);
  if (!reply.ok() && reply.status != 412) throw session_.failure(request, reply);
}

std::optional<std::string> Peer::design_document(std::string_view name) {
  return get(endpoint_.database_path + "/_design/" + url_encode(name), {401, 403, 404});
}

std::optional<std::string> Peer::read_local(const std::string& name) {
  return get(document_path(std::string(kLocalPrefix) + name), {404});
}

void Peer::write_local(const std::string& name, std::string_view document) {
  const HttpRequest request{"PUT", document_path(std::string(kLocalPrefix) + name), document};
  const auto reply = session_.send(request);
  if (reply.ok()) return;
  const auto error = session_.failure(request, reply);
  if (!is_among(reply.status, {401, 403})) throw Error(error);
  throw Error(error.kind(), error.name(),
              error.reason() + " (a login that may only read needs `use_checkpoints` set to false)");
}

void Peer::ensure_full_commit() {
  const HttpRequest request{"POST", endpoint_.path() + "/_ensure_full_commit"};
  const auto reply = session_.send(request);
  // A server that always commits before it answers need not have this route.
  if (reply.status >= 500 && reply.status != 501) throw session_.failure(request, reply);
}

ChangesPage Peer::changes(const Parameters& parameters, std::string_view body) {
  HttpRequest request{"GET", endpoint_.path() + "/_changes" + query_string(parameters)};
  if (body != "{}") {
    request.method = "POST";
    request.body = body;
  }
  const auto text = json_of(request, session_.send(request));
  const JsonView json(text);
  const auto results = json["results"];
  ChangesPage page{{}, std::string(json["last_seq"].text()), json["pending"].as_integer()};
  const JsonView last(page.last_seq);
  if (!results.is_array() || !(last.is_string() || last.is_number() || last.is_array())) throw malformed("_changes");
  // A document that changes while the feed is read may be listed twice.
  std::map<std::string, std::size_t> places;
  for (const auto row : results.elements()) {
    if (!row["id"].is_string()) throw malformed("_changes");
    Leaves leaves{row["id"].as_string()};
    for (const auto change : row["changes"].elements()) {
      if (!change["rev"].is_string()) throw malformed("_changes");
      leaves.revisions.push_back(change["rev"].as_string());
    }
    if (leaves.revisions.empty()) throw malformed("_changes");
    const auto [place, is_new] = places.try_emplace(leaves.id, page.changes.size());
    (is_new ? page.changes.emplace_back() : page.changes[place->second]) = std::move(leaves);
  }
  return page;
}

std::optional<std::vector<Leaves>> Peer::missing(std::span<const Leaves> offered) {
  // A reply of `{}` means that nothing is missing, but a proxy may send that too. Only the real peer reports a made-up
  // revision as missing.
  const auto made_up = made_up_revision();
  const auto body = json_object([&](JsonWriter& json) {
    for (const auto& leaves : offered) {
      json.key(leaves.id).begin_array();
      for (const auto& revision : leaves.revisions) json.value(revision);
      if (&leaves == offered.data()) json.value(made_up);
      json.end_array();
    }
  });
  const HttpRequest request{"POST", endpoint_.path() + "/_revs_diff", body};
  auto reply = session_.send(request);
  if (reply.status == 413 || (reply.status == 400 && refusal_in(reply, {}))) return std::nullopt;

  const auto text = json_of(request, std::move(reply));
  std::map<std::string, JsonView> answers;
  for (const auto& [id, answer] : JsonView(text).members()) {
    if (!answer["missing"].is_array()) throw malformed("_revs_diff");
    answers[id.as_string()] = answer;
  }
  if (std::ranges::count(texts_of(answers[offered.front().id]["missing"]), made_up) == 0) throw malformed("_revs_diff");
  std::vector<Leaves> lacking;
  // Only what was offered counts, or a target could ask for documents that the filter hides from it.
  for (const auto& leaves : offered) {
    const auto answer = answers.find(leaves.id);
    if (answer == answers.end()) continue;
    Leaves wanted{leaves.id, leaves.revisions, texts_of(answer->second["possible_ancestors"])};
    // CouchDB answers with a hash in lower case.
    std::set<std::string> absent;
    for (const auto revision : answer->second["missing"].elements()) absent.insert(lower_case(revision.as_text()));
    std::erase_if(wanted.revisions,
                  [&](const std::string& revision) { return !absent.contains(lower_case(revision)); });
    if (!wanted.revisions.empty()) lacking.push_back(std::move(wanted));
  }
  return lacking;
}

std::optional<std::vector<std::string>> Peer::read_batch(std::span<const Leaves> wanted, std::size_t max_bytes) {
  const auto body = json_object([&](JsonWriter& json) {
    json.key("docs").begin_array();
    for (const auto& leaves : wanted) {
      for (const auto& revision : leaves.revisions) {
        json.begin_object().member("id", leaves.id).member("rev", revision).end_object();
      }
    }
    json.end_array();
  });
  HttpRequest request{"POST", endpoint_.path() + "/_bulk_get?revs=true&latest=true", body};
  request.max_reply_bytes = max_bytes;
  auto reply = session_.send(request);
  if (reply.too_large || reply.status == 413) return std::nullopt;
  std::vector<std::string> documents;
  // A request for each document would only add to the load of a peer that is in trouble.
  if (!reply.ok() && !is_among(reply.status, {408, 502, 503, 504})) return documents;

  const auto text = json_of(request, std::move(reply));
  for (const auto result : JsonView(text)["results"].elements()) {
    for (const auto entry : result["docs"].elements()) {
      if (const auto document = entry["ok"]; is_revision(document)) documents.emplace_back(document.text());
    }
  }
  return documents;
}

std::optional<std::vector<std::string>> Peer::read_one(const std::string& id, const std::string& revision,
                                                       std::size_t max_bytes) {
  const Parameters parameters{{"revs", "true"}, {"latest", "true"}, {"open_revs", json_list({&revision, 1})}};
  HttpRequest request{"GET", document_path(id) + query_string(parameters)};
  request.max_reply_bytes = max_bytes;
  auto reply = session_.send(request);
  if (reply.too_large) return std::nullopt;
  const auto text = json_of(request, std::move(reply));
  std::vector<std::string> documents;
  bool is_gone = false;
  for (const auto entry : JsonView(text).elements()) {
    const auto document = entry["ok"];
    if (is_revision(document) && document["_id"].equals(id)) documents.emplace_back(document.text());
    is_gone = is_gone || entry["missing"].equals(revision);
  }
  if (!is_gone && !covers(documents, {&revision, 1})) throw malformed("a request for document `" + excerpt(id) + "`");
  return documents;
}

std::optional<Error> Peer::download(RevisionDownload& download, std::span<const std::string> ancestors) {
  Parameters parameters{{"rev", download.revision()}, {"revs", "true"}, {"attachments", "true"}};
  if (!ancestors.empty()) {
    parameters["atts_since"] = json_list(ancestors.first(std::min(ancestors.size(), kMostAncestors)));
  }
  HttpRequest request{"GET", document_path(download.id()) + query_string(parameters)};
  request.headers = {{"accept", "multipart/related"}};
  request.begin_download = [&](const HttpReply& reply) {
    download.begin(reply.header("content-type"), !ancestors.empty());
  };
  request.download = [&](std::string_view bytes) { download.append(bytes); };
  const auto reply = session_.send(request, [&] { download.finish(); });
  if (reply.status == 200) return std::nullopt;
  if (reply.status != 404) throw session_.failure(request, reply);
  return session_.failure(request, reply);
}

/// The refusal that `answer` states, or nothing unless it is CouchDB's error for a fault of a document.
std::optional<Refusal> Peer::refusal_in(JsonView answer, const std::string& id) const {
  const auto error = answer["error"];
  if (!error.is_string() || !answer["reason"] || !blames_document(error.as_string())) return std::nullopt;
  return Refusal{id, session_.redact(error.as_string()), session_.redact(answer["reason"].as_text())};
}

std::optional<Refusal> Peer::refusal_in(const HttpReply& reply, const std::string& id) const {
  if (!is_among(reply.status, {400, 401, 403, 412, 413})) return std::nullopt;
  const auto body = parse_json_or_missing(reply.body, kMaxDepth);
  return refusal_in(JsonView(body), id);
}

/// Reads the answer to a `_bulk_docs` request for `documents`.
std::vector<Refusal> Peer::refusals_in(const HttpRequest& request, HttpReply reply,
                                       std::span<const std::string> documents) const {
  const bool is_stored = is_among(reply.status, {201, 202});
  const auto text = json_of(request, std::move(reply));
  const JsonView results(text);
  if (!is_stored || !results.is_array()) throw malformed("_bulk_docs");
  std::vector<Refusal> refusals;
  if (results.elements().empty()) return refusals;

  std::set<std::string> ids;
  for (const auto& document : documents) ids.insert(JsonView(document)["_id"].as_string());
  for (const auto result : results.elements()) {
    const auto id = result["id"].as_text();
    if (!ids.contains(id)) throw malformed("_bulk_docs");
    if (!result["error"]) continue;
    auto refusal = refusal_in(result, id);
    if (!refusal) {
      throw replication_failed(endpoint_.label + " could not store document `" + excerpt(id) +
                               "`: " + session_.redact(result["error"].as_text() + ": " + result["reason"].as_text()));
    }
    refusals.push_back(std::move(*refusal));
  }
  return refusals;
}

/// A request that was damaged on its way gets a 400 too, so that status is believed only when it comes twice.
HttpReply Peer::send_one_document(const HttpRequest& request) {
  auto reply = session_.send(request);
  if (reply.status == 400 && refusal_in(reply, {})) reply = session_.send(request);
  return reply;
}

/// Throws if even a write of no documents is refused, which would otherwise pass for a refusal of each document.
void Peer::require_working_writes() {
  const auto body = bulk_docs_body({});
  const HttpRequest request{"POST", endpoint_.path() + "/_bulk_docs", body};
  std::ignore = refusals_in(request, session_.send(request), {});
}

/// Throws if something on the way decodes `%2F`, so that the URL of this document names another, or an attachment.
void Peer::require_slashes_kept(const std::string& id) {
  const auto revision = made_up_revision();
  const HttpRequest request{"GET", document_path(id + "/-") + query_string({{"open_revs", json_list({&revision, 1})}})};
  const auto reply = session_.send(request);
  // A login that may write need not be able to read.
  if (!reply.ok() && !is_among(reply.status, {400, 401, 403})) throw session_.failure(request, reply);
}

std::optional<std::vector<Refusal>> Peer::write_batch(std::span<const std::string> documents) {
  const auto body = bulk_docs_body(documents);
  const HttpRequest request{"POST", endpoint_.path() + "/_bulk_docs", body};
  const bool is_alone = documents.size() == 1;
  auto reply = is_alone ? send_one_document(request) : session_.send(request);
  if (reply.status == 413 && !is_alone) return std::nullopt;
  // CouchDB refuses the whole batch when one document is malformed, or breaks a rule of a system database.
  auto refusal = refusal_in(reply, JsonView(documents.front())["_id"].as_string());
  if (!refusal) return refusals_in(request, std::move(reply), documents);
  require_working_writes();
  return is_alone ? std::optional(std::vector{std::move(*refusal)}) : std::nullopt;
}

std::optional<Refusal> Peer::upload(const RevisionDownload& download, const std::string& id) {
  // If a proxy decodes `%2F`, the request for `a/b` stores an attachment of `a`. Naming the revision makes that fail,
  // but nothing would keep `a/` from being stored as `a`.
  if (id.starts_with('/') || id.ends_with('/')) require_slashes_kept(id);
  HttpRequest request{"PUT", document_path(id) + query_string({{"new_edits", "false"}, {"rev", download.revision()}})};
  request.headers = {{"content-type", download.content_type()}};
  request.upload = &download.spool();
  auto reply = send_one_document(request);
  if (auto refusal = refusal_in(reply, id)) {
    require_working_writes();
    if (id.find('/') != std::string::npos) require_slashes_kept(id);
    return refusal;
  }
  const auto text = json_of(request, std::move(reply));
  const JsonView answer(text);
  const bool is_that_revision = lower_case(answer["rev"].as_text()) == lower_case(download.revision());
  if (answer["error"] || !answer["id"].equals(id) || !is_that_revision) {
    throw malformed("a write of document `" + excerpt(id) + "`");
  }
  return std::nullopt;
}

}  // namespace sectional::replicator
