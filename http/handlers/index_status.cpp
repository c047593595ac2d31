#include <algorithm>
#include <set>

#include "http/handlers/handlers.hpp"
#include "http/handlers/replication_status.hpp"
#include "http/json_response.hpp"
#include "model/bytes.hpp"
#include "model/crypto.hpp"
#include "model/text.hpp"
#include "server/catalog.hpp"

namespace sectional::handlers {
namespace {

void put_task(JsonWriter& json, const Request& request, const Database& database, std::size_t shard,
              const NamedIndex& index, const IndexStatus& status) {
  const auto done = status.state.documents_read;
  const auto total = done + status.backlog;
  json.begin_object().member("type", is_view(index.kind) ? "indexer" : "search_indexer");
  json.member("node", request.node.name()).member("database", database.name());
  json.member("range", database.record().shards[shard].range.text());
  json.member("pid", std::to_string(static_cast<std::uint64_t>(database.record().shards[shard].id)) + "/" + index.name);
  json.member("design_document", index.design_id).member("index", index.name);
  json.member("changes_done", done).member("total_changes", total);
  json.member("progress", std::min<std::uint64_t>(99, 100 * done / std::max<std::uint64_t>(total, 1)));
  json.member("started_on", status.activity.started).member("updated_on", std::time(nullptr)).end_object();
}

void put_tasks(JsonWriter& json, const Request& request, const Database& database, Budget& budget) {
  const auto designs = database.designs();
  std::set<IndexId> seen;
  for (const auto& [id, design] : designs->documents()) {
    for (const auto& index : design->indexes) {
      if (!seen.insert(index.definition->id()).second) continue;
      for (std::size_t shard = 0; shard < database.shards().size(); ++shard) {
        const auto status = database.shards()[shard]->index_status(index.definition->id(), budget);
        if (status.activity.working) put_task(json, request, database, shard, index, status);
      }
    }
  }
}

/// The views of a design document, over all shards.
struct ViewTotals {
  std::string ids;
  std::uint64_t bytes = 0;
  std::uint64_t backlog = 0;
  std::uint64_t waiters = 0;
  bool working = false;
  Sequence indexed_to;

  ViewTotals(const Database& database, const DesignDocument& design, Budget& budget)
      : indexed_to(database.sequencer().newest()) {
    for (const auto& index : design.indexes) {
      if (!is_view(index.kind)) continue;
      put_fixed64(ids, static_cast<std::uint64_t>(index.definition->id()));
      for (const auto& shard : database.shards()) add(shard->index_status(index.definition->id(), budget));
    }
  }

  void add(const IndexStatus& status) {
    bytes += status.state.bytes;
    backlog += status.backlog;
    waiters += status.activity.waiters;
    working = working || status.activity.working;
    if (status.stale_at) indexed_to = std::min(indexed_to, *status.stale_at);
  }
};

}  // namespace

Task<Response> active_tasks(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    json.begin_array();
    for (const auto& database : request.node.catalog().list()) put_tasks(json, request, *database, budget);
    put_replication_tasks(json, request.node);
    json.end_array();
  });
}

Task<Response> design_info(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    const auto designs = request.database->designs();
    const auto& design = designs->at(request.arguments.front());
    const ViewTotals totals(*request.database, design, budget);
    json.begin_object().member("name", design.id.substr(kDesignPrefix.size())).key("view_index").begin_object();
    json.member("signature", to_hex(md5({totals.ids}))).member("language", design.language);
    json.key("sizes").begin_object();
    for (const auto* name : {"file", "external", "active"}) json.member(name, totals.bytes);
    json.end_object().key("updates_pending").begin_object();
    for (const auto* name : {"minimum", "preferred", "total"}) json.member(name, totals.backlog);
    json.end_object().member("update_seq", totals.indexed_to).member("purge_seq", 0);
    json.member("updater_running", totals.working).member("waiting_clients", totals.waiters);
    json.member("waiting_commit", false).member("compact_running", false);
    json.key("collator_versions").begin_array().value(collator_version()).end_array();
    json.end_object().end_object();
  });
}

// An index is erased as soon as no design document defines it, so there is never anything left to ask for.
Task<Response> view_cleanup(Request& request) {
  request.require_json_content_type();
  co_return Response::ok(202);
}

}  // namespace sectional::handlers
