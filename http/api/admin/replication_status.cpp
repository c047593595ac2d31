#include "http/api/admin/replication_status.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "base/text.hpp"
#include "http/request/forwarding.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "net/http_client.hpp"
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

/// The JSON of jobs or of documents, by their ids.
using Rows = std::map<std::string, std::string>;

Response page_of(const Request& request, std::string_view name, const Rows& rows) {
  const auto options = request.options();
  const auto skip = options.count("skip").value_or(0);
  const auto limit = options.count("limit").value_or(kDefaultLimit);
  return Response::of_json(json_object([&](JsonWriter& json) {
    json.member("total_rows", rows.size()).member("offset", skip).key(name).begin_array();
    for (std::uint64_t at = 0; const auto& [id, row] : rows) {
      if (at >= skip && at - skip < limit) json.value(JsonView(row));
      ++at;
    }
    json.end_array();
  }));
}

void keep_asked_states(const Request& request, Rows& rows) {
  const auto list = lower_case(request.options().text({"states"}).value_or(""));
  std::set<std::string_view> asked;
  for_each_piece(list, ',', [&](std::string_view state) {
    if (std::ranges::count(kStateNames, state) == 0)
      throw Error::query_parse("Unknown state `" + excerpt(state) + "`.");
    asked.insert(state);
  });
  if (asked.empty()) return;
  std::erase_if(rows, [&](const auto& row) { return !asked.contains(JsonView(row.second)["state"].as_string()); });
}

/// How a route lists statuses.
struct StatusList {
  /// The name of the list, and that of the member by which it is sorted.
  std::string_view name;
  std::string_view key;
  decltype(&put_job) put;
  /// Whether the request is for one row, and not for a page.
  bool is_one;
};

/// Answers with this node's statuses, and those of the jobs that other nodes run. Another node that asks gets an array
/// of the jobs that this one runs.
Task<Response> respond_with_statuses(Request& request, StatusList list, std::vector<JobStatus> own) {
  const bool is_for_node = request.exchange.peer().is_forwarded;
  Rows rows;
  const auto add = [&](const std::string& row) { rows[JsonView(row)[list.key].as_string()] = row; };
  for (const auto& status : own) {
    if (is_for_node && status.id.empty()) continue;
    std::string row;
    JsonWriter json(row);
    list.put(json, request.node, status);
    add(row);
  }
  if (is_for_node) co_return Response::of_json(fmt::format("[{}]", fmt::join(rows | std::views::values, ",")));
  const auto others = co_await list_from_others(request);
  for (const auto& row : others) add(row);
  if (list.is_one && rows.empty()) throw Error::not_found("missing");
  if (list.is_one) co_return Response::of_json(rows.begin()->second);
  if (list.put == put_document) keep_asked_states(request, rows);
  co_return page_of(request, list.name, rows);
}

std::shared_ptr<replicator::Replicator> running_replicator(const Request& request) {
  auto running = request.node.replicator();
  if (!running) throw Error::unavailable("This node is starting or stopping.");
  return running;
}

std::vector<JobStatus> list_of(std::optional<JobStatus> status) {
  return status ? std::vector{std::move(*status)} : std::vector<JobStatus>();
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
  auto own = co_await request.call.offload([&request](Budget& /*budget*/) {
    const auto running = running_replicator(request);
    running->documents().catch_up();
    if (request.arguments.empty()) return running->scheduler().jobs();
    // The `+` of an id is usually sent raw, and so read as a space.
    std::string id(request.arguments.front());
    std::ranges::replace(id, ' ', '+');
    return list_of(running->scheduler().job(id));
  });
  auto responding = respond_with_statuses(request, {"jobs", "id", put_job, !request.arguments.empty()}, std::move(own));
  co_return co_await responding;
}

Task<Response> scheduler_docs(Request& request) {
  const auto key = request.arguments.empty() ? replicator::DocumentKey{std::string(kReplicatorDatabase)}
                                             : parse_document_path(request);
  auto own = co_await request.call.offload([&](Budget& /*budget*/) {
    const auto running = running_replicator(request);
    return key.id.empty() ? running->documents().statuses(key.database) : list_of(running->documents().status(key));
  });
  auto responding = respond_with_statuses(request, {"docs", "doc_id", put_document, !key.id.empty()}, std::move(own));
  co_return co_await responding;
}

Task<std::optional<std::string>> node_with_job(Request& request, const std::string& id) {
  auto asking = list_from_others(request, "/_scheduler/jobs/" + url_encode(id));
  const auto jobs = co_await asking;
  co_return jobs.empty() ? std::nullopt : std::optional(JsonView(jobs.front())["node"].as_string());
}

void put_replication_tasks(JsonWriter& json, Node& node) {
  for (const auto& status : node.replications()) {
    if (status.state != JobState::running) continue;
    put_common_members(json.begin_object().member("type", "replication"), node, status);
    json.member("pid", status.id).member("replication_id", status.id).member("continuous", status.continuous);
    put_text_or_null(json, "user", status.user.value_or(""));
    for (const auto& member : JsonView(status.info).members()) json.raw(member.text());
    json.member("started_on", status.history.front().time).member("updated_on", status.last_updated).end_object();
  }
}

}  // namespace sectional::handlers
