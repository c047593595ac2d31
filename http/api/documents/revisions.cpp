#include <algorithm>
#include <map>

#include "http/api/common/writing.hpp"
#include "http/api/documents/revision_json.hpp"
#include "http/middleware/metering.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "server/write/writes.hpp"
#include "storage/shard/keys.hpp"

namespace sectional::handlers {
namespace {

/// The most revisions of one document that a request may purge. Each costs the shard's worker a pass over the tree.
constexpr std::size_t kMostPurgedRevisions = 1000;

/// Calls `write(id, missing, tree)` for each document of the body that lacks some of its listed revisions.
/// An id outside the scope is reported to lack them all, so that its write is tried, and only that document is refused.
template <class Write>
void for_each_lacking(const Request& request, JsonView body, Budget& budget, Write write) {
  for (const auto& [name, list] : body.members()) {
    const auto id = name.as_string();
    auto missing = parse_revision_list(list);
    budget.spend(1 + missing.size());
    RevisionTree tree;
    if (!request.scope || request.scope->contains(id)) {
      tree = request.database->shard_of(id)->revisions({id, RevisionsRequest::Select::listed}, budget).tree;
    }
    std::erase_if(missing, [&](const Revision& revision) { return tree.find(revision) != nullptr; });
    std::ranges::sort(missing);
    if (!missing.empty()) write(id, missing, tree);
  }
}

/// Reads a body whose members are named by documents' ids.
Task<JsonView> body_by_id(Request& request) {
  const auto body = co_await request.json_object_body();
  if (request.database->partitioned()) {
    for (const auto& member : body.members()) request.name_in_batch(member.name.as_string());
  }
  co_await admit_partitions(request);
  co_return body;
}

void put_revisions(JsonWriter& json, const std::vector<Revision>& revisions) {
  json.begin_array();
  for (const auto& revision : revisions) json.value(revision.text());
  json.end_array();
}

}  // namespace

Task<Response> revs_diff(Request& request) {
  const auto body = co_await body_by_id(request);
  co_return co_await respond_with_json(request, [&](JsonWriter& json, Budget& budget) {
    json.begin_object();
    for_each_lacking(request, body, budget, [&](const auto& id, const auto& missing, const RevisionTree& tree) {
      put_revisions(json.key(id).begin_object().key("missing"), missing);
      std::vector<Revision> ancestors;
      for (const auto* leaf : tree.leaves()) {
        if (leaf->revision.generation < missing.back().generation) ancestors.push_back(leaf->revision);
      }
      if (!ancestors.empty()) put_revisions(json.key("possible_ancestors"), ancestors);
      json.end_object();
    });
    json.end_object();
  });
}

Task<Response> missing_revs(Request& request) {
  const auto body = co_await body_by_id(request);
  co_return co_await respond_with_json(request, [&](JsonWriter& json, Budget& budget) {
    json.begin_object().key("missing_revs").begin_object();
    for_each_lacking(request, body, budget, [&](const auto& id, const auto& missing, const RevisionTree& /*tree*/) {
      put_revisions(json.key(id), missing);
    });
    json.end_object().end_object();
  });
}

// Every acknowledged write is on disk already.
Task<Response> ensure_full_commit(Request& request) {
  request.require_json_content_type();
  const auto started = std::to_string(request.database->created());
  co_return Response::of_json(R"({"ok":true,"instance_start_time":")" + started + "\"}", 201);
}

Task<Response> purge(Request& request) {
  const auto body = co_await body_by_id(request);
  std::vector<Edit> edits;
  for (const auto& [name, list] : body.members()) {
    const auto id = name.as_string();
    if (is_local_id(id)) throw Error::bad_request("A local document has no revisions to purge.");
    if (list.size() > kMostPurgedRevisions) throw Error::bad_request("Exceeded maximum number of revisions.");
    for (auto& revision : parse_revision_list(list)) {
      edits.push_back({id, RevisionPath::of(std::move(revision)), true, "{}", EditMode::purge});
      request.memory.resize(request.memory.size() + overhead_of(edits.back()) + id.size());
    }
  }
  auto purging = write_for(request, WriteTarget::of(request), {.edits = std::move(edits)}, write_documents);
  const auto results = (co_await purging).results;

  std::string answer;
  JsonWriter json(answer);
  json.begin_object().key("purge_seq").null().key("purged").begin_object();
  auto result = results.begin();
  for (const auto& [name, list] : body.members()) {
    json.key(name.as_string()).begin_array();
    for (const auto revision : list.elements()) {
      const auto* error = std::get_if<Error>(&*result++);
      if (error != nullptr && error->kind() != ErrorKind::not_found) throw *error;
      if (error == nullptr) json.value(revision);
    }
    json.end_array();
  }
  json.end_object().end_object();
  co_return Response::of_json(std::move(answer), 201);
}

Task<Response> purged_infos(Request& request) {
  co_return co_await respond_with_json(request, [&](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    // Each shard keeps at least the limit, until its next compaction.
    std::map<Sequence, std::pair<std::string, std::string>> latest;
    const auto rows =
        request.database->shards().rows({.scan = {.ranges = {KeyRange::all()}}, .purged = true}, budget).rows;
    while (const auto* row = rows->next()) {
      latest.try_emplace(keys::split_purge_record(row->position).second, row->id, row->value.as_string());
      if (latest.size() > request.database->limits().purges) latest.erase(latest.begin());
    }
    std::map<std::string_view, std::vector<std::string_view>> by_id;
    for (const auto& [sequence, purged] : latest) by_id[purged.first].push_back(purged.second);
    json.begin_object().key("purged_infos").begin_array();
    for (const auto& [id, revisions] : by_id) {
      json.begin_object().member("id", id).key("revs").begin_array();
      for (const auto revision : revisions) json.value(revision);
      json.end_array().end_object();
    }
    json.end_array().end_object();
  });
}

}  // namespace sectional::handlers
