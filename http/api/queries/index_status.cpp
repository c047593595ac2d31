#include <algorithm>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "http/request/forwarding.hpp"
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

/// How many queries the nodes have answered from the indexes of one design document.
class DesignUses {
 public:
  /// This node's share, as `[[kind, name, uses], ...]`, which is its answer when another node asks for an index's
  /// info.
  static Response of_this_node(const Request& request) {
    const auto designs = request.database->designs();
    return Response::of_json(json_array([&](JsonWriter& json) {
      for (const auto& index : designs->at(request.arguments.front()).indexes) {
        json.begin_array().value(static_cast<std::int64_t>(index.kind)).value(index.name);
        json.value(request.database->index_uses().of(index.definition->id())).end_array();
      }
    }));
  }

  /// `others` are the elements of the other nodes' answers.
  DesignUses(const Database& database, std::vector<std::string> others)
      : database_(database), others_(std::move(others)) {}

  /// Writes the members that say how an index is used, and on which documents it fails.
  void write(JsonWriter& json, const NamedIndex& index, Budget& budget) const {
    auto uses = database_.index_uses().of(index.definition->id());
    for (const auto& text : others_) {
      const JsonView share(text);
      if (share.at(0).as_integer() == static_cast<std::int64_t>(index.kind) && share.at(1).equals(index.name))
        uses += static_cast<std::uint64_t>(share.at(2).as_integer().value_or(0));
    }
    const auto failures = database_.shards().index_failures(index.definition->id(), budget);
    json.member("uses", uses).member("failed_docs", failures.documents);
    if (failures.documents == 0) return;
    json.key("last_error").begin_object().member("id", failures.id).member("reason", failures.error).end_object();
  }

 private:
  const Database& database_;
  std::vector<std::string> others_;
};

using WriteInfo = void (*)(JsonWriter&, const Request&, const DesignUses&, Budget&);

Task<Response> respond_with_info(Request& request, WriteInfo write_info) {
  if (request.exchange.peer().is_forwarded) co_return DesignUses::of_this_node(request);
  auto others = co_await list_from_others(request);
  const DesignUses uses(*request.database, std::move(others));
  const auto write = [&](JsonWriter& json, Budget& budget) { write_info(json, request, uses, budget); };
  co_return co_await respond_with_json(request, write);
}

void write_design_info(JsonWriter& json, const Request& request, const DesignUses& uses, Budget& budget) {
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
  json.end_object().key("indexes").begin_array();
  for (const auto& index : design.indexes) {
    constexpr std::array<std::pair<IndexKind, std::string_view>, 5> kTypes{{{IndexKind::view, "view"},
                                                                            {IndexKind::nouveau, "nouveau"},
                                                                            {IndexKind::mango, "json"},
                                                                            {IndexKind::search, "search"},
                                                                            {IndexKind::text, "text"}}};
    const auto type = std::ranges::find(kTypes, index.kind, [](const auto& one) { return one.first; })->second;
    uses.write(json.begin_object().member("name", index.name).member("type", type), index, budget);
    json.end_object();
  }
  json.end_array().end_object();
}

enum class SearchInfo { cloudant, nouveau, disk_size };

template <SearchInfo shape>
void write_search_info(JsonWriter& json, const Request& request, const DesignUses& uses, Budget& budget) {
  budget.require_blocking();
  const auto designs = request.database->designs();
  const auto& named =
      designs->at(request.arguments.at(0)).search_index(request.arguments.at(1), shape == SearchInfo::nouveau);
  IndexTotals totals{request.database->settled(budget)};
  totals.add(*request.database, named.definition->id(), budget);
  json.begin_object().member("name", named.design_id + '/' + named.name);
  json.key("search_index").begin_object().member("disk_size", totals.bytes);
  if (shape == SearchInfo::cloudant) {
    json.member("doc_count", totals.documents).member("doc_del_count", 0);
    json.member("pending_seq", totals.indexed_to).member("committed_seq", totals.indexed_to);
  } else if (shape == SearchInfo::nouveau) {
    json.member("num_docs", totals.documents).member("update_seq", totals.indexed_to).member("purge_seq", 0);
  }
  if (shape != SearchInfo::disk_size) uses.write(json.member("signature", totals.signature()), named, budget);
  json.end_object().end_object();
}

}  // namespace

Task<Response> design_info(Request& request) {
  return respond_with_info(request, write_design_info);
}

Task<Response> search_info(Request& request) {
  return respond_with_info(request, write_search_info<SearchInfo::cloudant>);
}

Task<Response> nouveau_info(Request& request) {
  return respond_with_info(request, write_search_info<SearchInfo::nouveau>);
}

Task<Response> search_disk_size(Request& request) {
  return respond_with_info(request, write_search_info<SearchInfo::disk_size>);
}

// An index is erased as soon as no design document defines it, so there is never anything to clean up.
Task<Response> view_cleanup(Request& request) {
  request.require_json_content_type();
  co_return Response::ok(202);
}

}  // namespace sectional::handlers
