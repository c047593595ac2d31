#include <algorithm>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/database.hpp"

namespace sectional::handlers {
namespace {

/// The state of some indexes, over all shards.
struct IndexTotals {
  Sequence indexed_to;
  std::string ids;
  std::uint64_t bytes = 0;
  std::uint64_t documents = 0;
  std::uint64_t backlog = 0;
  std::uint64_t waiters = 0;
  bool working = false;

  void add(const Database& database, IndexId index, Budget& budget) {
    put_fixed64(ids, static_cast<std::uint64_t>(index));
    const auto status = database.shards().index_status(index, budget);
    bytes += status.state.bytes;
    documents += status.state.documents;
    backlog += status.backlog;
    waiters += status.activity.waiters;
    working = working || status.activity.working;
    if (status.stale_at) indexed_to = std::min(indexed_to, *status.stale_at);
  }

  std::string signature() const { return to_hex(md5({ids})); }
};

}  // namespace

Task<Response> design_info(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    const auto designs = request.database->designs();
    const auto& design = designs->at(request.arguments.front());
    IndexTotals totals{request.database->settled(budget)};
    for (const auto& index : design.indexes) {
      if (is_view(index.kind)) totals.add(*request.database, index.definition->id(), budget);
    }
    json.begin_object().member("name", design.id.substr(kDesignPrefix.size())).key("view_index").begin_object();
    json.member("signature", totals.signature()).member("language", design.language);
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

Task<Response> search_info(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    const auto designs = request.database->designs();
    const auto& named = designs->at(request.arguments.at(0)).search_index(request.arguments.at(1));
    IndexTotals totals{request.database->settled(budget)};
    totals.add(*request.database, named.definition->id(), budget);
    json.begin_object().member("name", named.design_id + '/' + named.name);
    json.key("search_index").begin_object().member("signature", totals.signature());
    json.member("doc_count", totals.documents).member("doc_del_count", 0).member("disk_size", totals.bytes);
    json.member("pending_seq", totals.indexed_to).member("committed_seq", totals.indexed_to).end_object().end_object();
  });
}

// An index is erased as soon as no design document defines it, so there is never anything to clean up.
Task<Response> view_cleanup(Request& request) {
  request.require_json_content_type();
  co_return Response::ok(202);
}

}  // namespace sectional::handlers
