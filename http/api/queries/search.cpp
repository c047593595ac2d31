#include <algorithm>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "http/api/common/query_response.hpp"
#include "http/api/common/view_options.hpp"
#include "http/api/queries/search_options.hpp"
#include "http/request/json_response.hpp"
#include "http/request/partition_option.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"
#include "query/search/analysis/analyzer_members.hpp"

namespace sectional::handlers {
namespace {

std::unique_ptr<ResultWriter> open_search(const Request& request, const Options& options, QuerySource& source) {
  const auto designs = request.database->designs();
  const auto& named = designs->at(request.arguments.at(0)).search_index(request.arguments.at(1));
  if (named.kind != IndexKind::search) throw Error::bad_request("A Mango text index is queried through `_find`.");
  auto index = std::static_pointer_cast<const search::FieldIndex>(named.definition);
  if (index->partitioned() != request.scope.has_value()) {
    throw Error::bad_request(request.scope ? "`partition` not supported on this index"
                                           : "`partition` parameter is mandatory for queries to this index.");
  }
  auto parsed = parse_search_options(request, options, index->analyzers(), source.budget());
  source.require(parse_freshness(options) ? QuerySource::Freshness::current : QuerySource::Freshness::any);
  auto searcher = source.open(index);
  return search::answer_search(std::move(searcher), std::move(index), std::move(parsed), source.budget());
}

}  // namespace

Task<Response> search_index(Request& request) {
  JsonView body;
  if (request.head.method == "POST") body = co_await request.json_body();
  const auto options = request.options(body);
  take_partition_option(request, body);
  const OpenQuery open = [&](QuerySource& source) {
    source.budget().spend(body.text().size() / 8);
    check_body_options(request, search_index, body);
    return open_search(request, options, source);
  };
  co_return co_await respond_with_query(request, open);
}

Task<Response> search_info(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    const auto designs = request.database->designs();
    const auto& named = designs->at(request.arguments.at(0)).search_index(request.arguments.at(1));
    const auto newest = request.database->settled(budget);
    auto indexed_to = newest;
    std::uint64_t bytes = 0;
    std::uint64_t documents = 0;
    for (const auto& shard : request.database->shards()) {
      const auto status = shard->index_status(named.definition->id(), budget);
      bytes += status.state.bytes;
      documents += status.state.documents;
      indexed_to = std::min(indexed_to, status.stale_at.value_or(newest));
    }
    std::string id;
    put_fixed64(id, static_cast<std::uint64_t>(named.definition->id()));

    json.begin_object().member("name", named.design_id + '/' + named.name);
    json.key("search_index").begin_object().member("signature", to_hex(md5({id})));
    json.member("doc_count", documents).member("doc_del_count", 0).member("disk_size", bytes);
    json.member("pending_seq", indexed_to).member("committed_seq", indexed_to).end_object().end_object();
  });
}

Task<Response> search_analyze(Request& request) {
  const auto body = co_await request.json_object_body();
  const auto write = [&](JsonWriter& json, Budget& budget) {
    budget.spend(body.text().size() / 8);
    if (!body["analyzer"]) throw Error::bad_request("`analyzer` parameter is mandatory");
    if (!body["text"].is_string()) throw Error::bad_request("`text` parameter is mandatory, and must be a string");
    const auto text = body["text"].as_string();
    if (text.size() > request.settings.max_document_size()) {
      throw Error::bad_request("`text` must be no larger than a document may be");
    }
    search::refuse_misspelled_analyzer(body["analyzer"]);
    const search::Analyzers analyzers(body["analyzer"]);
    json.begin_object().key("tokens").begin_array();
    for (const auto& token : analyzers.of("default").analyze(text, budget)) json.value(token.term);
    json.end_array().end_object();
  };
  co_return co_await respond_with_json(request, write);
}

}  // namespace sectional::handlers
