#include <algorithm>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/database.hpp"

namespace sectional::handlers {
namespace {

/// The views of a design document, over all shards.
struct ViewTotals {
  std::string ids;
  std::uint64_t bytes = 0;
  std::uint64_t backlog = 0;
  std::uint64_t waiters = 0;
  bool working = false;
  Sequence indexed_to;

  ViewTotals(const Database& database, const DesignDocument& design, Budget& budget)
      : indexed_to(database.settled(budget)) {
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

// An index is erased as soon as no design document defines it, so there is never anything to clean up.
Task<Response> view_cleanup(Request& request) {
  request.require_json_content_type();
  co_return Response::ok(202);
}

}  // namespace sectional::handlers
