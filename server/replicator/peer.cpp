#include "server/replicator/peer.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "model/ids.hpp"
#include "model/json_parse.hpp"
#include "model/json_writer.hpp"
#include "net/spool.hpp"

namespace sectional::replicator {
namespace {

/// Deeper than any target takes, so that such a document is refused by itself and not with its batch.
constexpr std::size_t kMaxDepth = 1020;
/// More would make a URL that servers refuse.
constexpr std::size_t kMostAncestors = 40;

std::string query_string(const Parameters& parameters) {
  std::string query;
  for (const auto& [name, value] : parameters) {
    query.append(query.empty() ? "?" : "&").append(url_encode(name)).append("=").append(url_encode(value));
  }
  return query;
}

std::string json_array(std::span<const std::string> texts) {
  std::string array;
  JsonWriter json(array);
  json.begin_array();
  for (const auto& text : texts) json.value(text);
  json.end_array();
  return array;
}

std::string text_of(JsonView json) {
  return json.is_string() ? json.as_string() : std::string(json.text());
}

std::vector<std::string> texts_of(JsonView array) {
  std::vector<std::string> texts;
  for (const auto element : array.elements()) texts.push_back(text_of(element));
  return texts;
}

bool is_document(JsonView json) {
  return json["_id"].is_string() && json["_rev"].is_string();
}

bool is_among(int status, std::initializer_list<int> statuses) {
  return std::ranges::count(statuses, status) != 0;
}

/// Such an error says nothing against the document, so the checkpoint must not move past it.
bool blames_server(std::string_view error) {
  constexpr auto kErrors =
      std::to_array<std::string_view>({"internal_server_error", "os_process_error", "service_unavailable",
                                       "storage_error", "timeout", "too_many_requests", "unknown_error"});
  return std::ranges::count(kErrors, error) != 0;
}

std::string bulk_docs_body(std::span<const std::string> documents) {
  std::string body;
  JsonWriter json(body);
  json.begin_object().member("new_edits", false).key("docs").begin_array();
  for (const auto& document : documents) json.raw(document);
  json.end_array().end_object();
  return body;
}

}  // namespace

std::string Peer::document_path(std::string_view id) const {
  const auto prefix = is_design_id(id) ? kDesignPrefix : is_local_id(id) ? kLocalPrefix : "";
  const auto name = id.substr(prefix.size());
  // A proxy would take these two for steps in the path.
  const auto segment = name == "." ? "%2E" : name == ".." ? "%2E%2E" : url_encode(name);
  return endpoint_.path() + "/" + std::string(prefix) + segment;
}

std::string Peer::json_of(const HttpRequest& request, HttpReply reply) const {
  if (!reply.ok() || reply.too_large) throw session_.failure(request, reply);
  try {
    const auto body = std::move(reply.body);
    return parse_json(body, kMaxDepth);
  } catch (const Error&) {
    throw Error::internal("replication_failed", endpoint_.label + " answered with something other than JSON");
  }
}

Error Peer::malformed(std::string_view route) const {
  return Error::internal("replication_failed",
                         endpoint_.label + " gave an answer to " + std::string(route) + " that is not CouchDB's");
}

template <class Item>
std::optional<BatchReply<Item>> Peer::batch_failure(const HttpRequest& request, const HttpReply& reply) const {
  const bool too_large = reply.too_large || reply.status == 413;
  if (!too_large && reply.status != 400) return std::nullopt;
  return {{too_large ? BatchOutcome::too_large : BatchOutcome::refused, {}, session_.failure(request, reply).reason()}};
}

std::optional<PeerInfo> Peer::info() {
  const HttpRequest request{"GET", endpoint_.path()};
  auto reply = session_.send(request);
  if (reply.status == 404) return std::nullopt;
  const auto text = json_of(request, std::move(reply));
  const JsonView json(text);
  if (!json["update_seq"]) throw malformed("a request for its information");
  return PeerInfo{!endpoint_.partition_path.empty() || json["props"]["partitioned"].is_true(),
                  text_of(json["instance_start_time"])};
}

void Peer::create(const Parameters& parameters) {
  const HttpRequest request{"PUT", endpoint_.database_path + query_string(parameters)};
  const auto reply = session_.send(request);
  if (!reply.ok() && reply.status != 412) throw session_.failure(request, reply);
}

std::optional<std::string> Peer::design_document(std::string_view name) {
  const HttpRequest request{"GET", endpoint_.database_path + "/_design/" + url_encode(name)};
  auto reply = session_.send(request);
  if (is_among(reply.status, {401, 403, 404})) return std::nullopt;
  return json_of(request, std::move(reply));
}

std::optional<std::string> Peer::read_local(const std::string& name) {
  const HttpRequest request{"GET", document_path(std::string(kLocalPrefix) + name)};
  auto reply = session_.send(request);
  if (reply.status == 404) return std::nullopt;
  return json_of(request, std::move(reply));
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
  if (!results.is_array() || page.last_seq.empty() || page.last_seq == "null") throw malformed("_changes");
  // A document that changes while the feed is read may be listed twice.
  std::map<std::string, std::size_t> places;
  for (const auto row : results.elements()) {
    if (!row["id"].is_string()) throw malformed("_changes");
    Leaves leaves{row["id"].as_string()};
    for (const auto change : row["changes"].elements()) leaves.revisions.push_back(text_of(change["rev"]));
    const auto [place, is_new] = places.try_emplace(leaves.id, page.changes.size());
    (is_new ? page.changes.emplace_back() : page.changes[place->second]) = std::move(leaves);
  }
  return page;
}

BatchReply<Leaves> Peer::missing(std::span<const Leaves> offered) {
  std::string body;
  JsonWriter json(body);
  json.begin_object();
  for (const auto& leaves : offered) json.key(leaves.id).raw(json_array(leaves.revisions));
  json.end_object();
  const HttpRequest request{"POST", endpoint_.path() + "/_revs_diff", body};
  auto reply = session_.send(request);
  if (auto failed = batch_failure<Leaves>(request, reply)) return std::move(*failed);

  const auto text = json_of(request, std::move(reply));
  if (!JsonView(text).is_object()) throw malformed("_revs_diff");
  std::map<std::string, JsonView> answers;
  for (const auto& [id, answer] : JsonView(text).members()) answers[id.as_string()] = answer;
  BatchReply<Leaves> lacking;
  // Only what was offered counts, or a target could ask for documents that the filter hides from it.
  for (const auto& leaves : offered) {
    const auto answer = answers.find(leaves.id);
    if (answer == answers.end()) continue;
    Leaves wanted{leaves.id, leaves.revisions, texts_of(answer->second["possible_ancestors"])};
    if (const auto listed = answer->second["missing"]) {
      const auto named = texts_of(listed);
      const std::set<std::string_view> absent(named.begin(), named.end());
      std::erase_if(wanted.revisions, [&](const std::string& revision) { return !absent.contains(revision); });
    }
    if (!wanted.revisions.empty()) lacking.items.push_back(std::move(wanted));
  }
  return lacking;
}

BatchReply<std::string> Peer::read_batch(std::span<const Leaves> wanted, std::size_t max_bytes) {
  std::string body;
  JsonWriter json(body);
  json.begin_object().key("docs").begin_array();
  for (const auto& leaves : wanted) {
    for (const auto& revision : leaves.revisions) {
      json.begin_object().member("id", leaves.id).member("rev", revision).end_object();
    }
  }
  json.end_array().end_object();
  HttpRequest request{"POST", endpoint_.path() + "/_bulk_get?revs=true&latest=true", body};
  request.max_reply_bytes = max_bytes;
  auto reply = session_.send(request);
  if (auto failed = batch_failure<std::string>(request, reply)) return std::move(*failed);
  if (!reply.ok()) return {BatchOutcome::refused, {}, session_.failure(request, reply).reason()};

  const auto text = json_of(request, std::move(reply));
  std::vector<JsonView> found;
  std::set<std::string> failed;
  for (const auto result : JsonView(text)["results"].elements()) {
    for (const auto entry : result["docs"].elements()) {
      if (const auto document = entry["ok"]; is_document(document)) {
        found.push_back(document);
      } else {
        failed.insert(text_of(result["id"]));
      }
    }
  }
  BatchReply<std::string> documents;
  for (const auto document : found) {
    if (!failed.contains(document["_id"].as_string())) documents.items.emplace_back(document.text());
  }
  return documents;
}

BatchReply<std::string> Peer::read_one(const std::string& id, const std::string& revision) {
  const Parameters parameters{{"revs", "true"}, {"latest", "true"}, {"open_revs", json_array({&revision, 1})}};
  const HttpRequest request{"GET", document_path(id) + query_string(parameters)};
  auto reply = session_.send(request);
  if (auto failed = batch_failure<std::string>(request, reply)) return std::move(*failed);
  if (reply.status == 414) return {BatchOutcome::refused, {}, "its id is too long for a URL"};
  const auto text = json_of(request, std::move(reply));
  if (!JsonView(text).is_array()) throw malformed("open_revs");
  BatchReply<std::string> documents;
  for (const auto entry : JsonView(text).elements()) {
    if (const auto document = entry["ok"]; is_document(document) && document["_id"].equals(id)) {
      documents.items.emplace_back(document.text());
    } else if (!entry["missing"]) {
      throw malformed("open_revs");
    }
  }
  return documents;
}

void Peer::require_right_to_write() {
  const auto body = bulk_docs_body({});
  const HttpRequest request{"POST", endpoint_.path() + "/_bulk_docs", body};
  const auto reply = session_.send(request);
  if (is_among(reply.status, {401, 403})) throw session_.failure(request, reply);
}

BatchReply<Refusal> Peer::write_batch(std::span<const std::string> documents) {
  const auto body = bulk_docs_body(documents);
  const HttpRequest request{"POST", endpoint_.path() + "/_bulk_docs", body};
  auto reply = session_.send(request);
  if (auto failed = batch_failure<Refusal>(request, reply)) return std::move(*failed);
  // CouchDB answers for the whole batch when one document breaks a rule of a system database.
  if (reply.status == 403) {
    require_right_to_write();
    return {BatchOutcome::refused, {}, session_.failure(request, reply).reason()};
  }

  const auto text = json_of(request, std::move(reply));
  if (!JsonView(text).is_array()) throw malformed("_bulk_docs");
  BatchReply<Refusal> refusals;
  for (const auto result : JsonView(text).elements()) {
    if (!result["error"]) continue;
    const auto error = text_of(result["error"]);
    const auto reason = session_.quote(error + ": " + text_of(result["reason"]));
    if (blames_server(error)) {
      throw Error::internal("replication_failed", endpoint_.label + " could not store a document: " + reason);
    }
    refusals.items.push_back({text_of(result["id"]), reason});
  }
  return refusals;
}

std::optional<std::string> Peer::download(const std::string& id, const std::string& revision,
                                          std::span<const std::string> ancestors, Spool& spool) {
  Parameters parameters{{"rev", revision}, {"revs", "true"}, {"attachments", "true"}};
  if (!ancestors.empty()) {
    parameters["atts_since"] = json_array(ancestors.first(std::min(ancestors.size(), kMostAncestors)));
  }
  HttpRequest request{"GET", document_path(id) + query_string(parameters), {}, {{"accept", "multipart/related"}}};
  spool.clear();
  request.download = [&spool](std::string_view bytes) { spool.append(bytes); };
  const auto reply = session_.send(request);
  if (reply.status == 404) return std::nullopt;
  if (reply.status != 200) throw session_.failure(request, reply);
  return std::string(reply.header("content-type"));
}

std::optional<std::string> Peer::upload(const std::string& id, const std::string& media_type, const Spool& spool) {
  const auto type = media_type.starts_with("multipart/related") ? media_type : "application/json";
  HttpRequest request{"PUT", document_path(id) + "?new_edits=false", {}, {{"content-type", type}}};
  request.upload = &spool;
  const auto reply = session_.send(request);
  if (reply.ok()) return std::nullopt;
  const auto error = session_.failure(request, reply);
  if (!is_among(reply.status, {400, 401, 403, 409, 412, 413, 414, 415})) throw Error(error);
  if (is_among(reply.status, {401, 403})) require_right_to_write();
  return error.reason();
}

}  // namespace sectional::replicator
