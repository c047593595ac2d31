#include "http/api/admin/replication_status.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/catalog.hpp"
#include "server/replication_spec/document_rules.hpp"
#include "server/replicator/replicator.hpp"
#include "server/replicator/timestamps.hpp"

namespace sectional::handlers {
namespace {

using replicator::iso_time;
using replicator::JobState;
using replicator::JobStatus;

constexpr std::uint64_t kDefaultLimit = 100;
/// The names of the `JobState` values, in order, then two CouchDB states that clients ask for but no job here has.
constexpr auto kStateNames =
    std::to_array<std::string_view>({"pending", "running", "crashing", "completed", "failed", "initializing", "error"});

std::string_view name_of(JobState state) {
  return kStateNames.at(static_cast<std::size_t>(state));
}

void put_text_or_null(JsonWriter& json, std::string_view name, std::string_view text) {
  text.empty() ? json.key(name).null() : json.member(name, text);
}

void put_common_members(JsonWriter& json, const Node& node, const JobStatus& status) {
  put_text_or_null(json, "database", status.document ? status.document->database : "");
  put_text_or_null(json, "doc_id", status.document ? status.document->id : "");
  put_text_or_null(json, "source", status.source);
  put_text_or_null(json, "target", status.target);
  if (!status.id.empty()) json.member("node", node.name());
}

void put_job(JsonWriter& json, const Node& node, const JobStatus& status) {
  put_common_members(json.begin_object().member("id", status.id), node, status);
  put_text_or_null(json, "pid", status.state == JobState::running ? status.id : "");
  put_text_or_null(json, "user", status.user.value_or(""));
  json.member("info", JsonView(status.info)).key("history").begin_array();
  for (const auto& event : status.history) {
    json.begin_object().member("timestamp", iso_time(event.time)).member("type", event.type);
    if (!event.reason.empty()) json.member("reason", event.reason);
    json.end_object();
  }
  json.end_array().member("start_time", iso_time(status.start_time)).end_object();
}

void put_document(JsonWriter& json, const Node& node, const JobStatus& status) {
  put_common_members(json.begin_object(), node, status);
  put_text_or_null(json, "id", status.id);
  json.member("state", name_of(status.state)).member("info", JsonView(status.info));
  json.member("error_count", status.error_count).member("start_time", iso_time(status.start_time));
  json.member("last_updated", iso_time(status.last_updated));
  if (!status.id.empty()) json.key("source_proxy").null().key("target_proxy").null();
  json.end_object();
}

void put_page(JsonWriter& json, const Request& request, std::string_view name, const std::vector<JobStatus>& all,
              decltype(put_job) put) {
  const auto options = request.options();
  const auto skip = options.count("skip").value_or(0);
  const auto limit = options.count("limit").value_or(kDefaultLimit);
  json.begin_object().member("total_rows", all.size()).member("offset", skip).key(name).begin_array();
  for (auto i = skip; i < all.size() && i - skip < limit; ++i) put(json, request.node, all[i]);
  json.end_array().end_object();
}

void keep_asked_states(const Request& request, std::vector<JobStatus>& statuses) {
  const auto list = lower_case(request.options().text({"states"}).value_or(""));
  std::set<std::string_view> asked;
  for_each_piece(list, ',', [&](std::string_view state) {
    if (std::ranges::count(kStateNames, state) == 0)
      throw Error::query_parse("Unknown state `" + excerpt(state) + "`.");
    asked.insert(state);
  });
  if (asked.empty()) return;
  std::erase_if(statuses, [&](const JobStatus& status) { return !asked.contains(name_of(status.state)); });
}

/// Splits the path into a replicator database and a document id, which is empty if the path has none. The database's
/// name may contain unescaped slashes, so it takes segments until it is a replicator database's name.
replicator::DocumentKey parse_document_path(const Request& request) {
  replicator::DocumentKey key;
  for (const auto segment : request.arguments) {
    auto& part = is_replicator_database(key.database) ? key.id : key.database;
    part.append(part.empty() ? "" : "/").append(segment);
  }
  if (!is_replicator_database(key.database) || !request.node.catalog().find(key.database)) {
    throw Error::not_found("There is no such replicator database.");
  }
  return key;
}

}  // namespace

Task<Response> scheduler_jobs(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    const auto replicator = request.node.replicator();
    replicator->documents().catch_up();
    if (request.arguments.empty()) return put_page(json, request, "jobs", replicator->scheduler().jobs(), put_job);
    // The `+` of an id is usually sent raw, and so read as a space.
    std::string id(request.arguments.front());
    std::ranges::replace(id, ' ', '+');
    const auto status = replicator->scheduler().job(id);
    if (!status) throw Error::not_found("missing");
    put_job(json, request.node, *status);
  });
}

Task<Response> scheduler_docs(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    const auto running = request.node.replicator();
    auto& documents = running->documents();
    const auto key = request.arguments.empty() ? replicator::DocumentKey{std::string(kReplicatorDatabase)}
                                               : parse_document_path(request);
    if (key.id.empty()) {
      auto statuses = documents.statuses(key.database);
      keep_asked_states(request, statuses);
      return put_page(json, request, "docs", statuses, put_document);
    }
    const auto status = documents.status(key);
    if (!status) throw Error::not_found("missing");
    put_document(json, request.node, *status);
  });
}

void put_replication_tasks(JsonWriter& json, Node& node) {
  for (const auto& status : node.replicator()->scheduler().jobs()) {
    if (status.state != JobState::running) continue;
    put_common_members(json.begin_object().member("type", "replication"), node, status);
    json.member("pid", status.id).member("replication_id", status.id).member("continuous", status.continuous);
    put_text_or_null(json, "user", status.user.value_or(""));
    for (const auto& member : JsonView(status.info).members()) json.raw(member.text());
    json.member("started_on", status.history.front().time).member("updated_on", status.last_updated).end_object();
  }
}

}  // namespace sectional::handlers
