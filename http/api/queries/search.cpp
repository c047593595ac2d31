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

std::unique_ptr<ResultWriter> open_search(const Request& request, const Options& options, search::Dialect dialect,
                                          QuerySource& source) {
  const auto designs = request.database->designs();
  const auto& named =
      designs->at(request.arguments.at(0)).search_index(request.arguments.at(1), dialect == search::Dialect::nouveau);
  if (named.kind == IndexKind::text) throw Error::bad_request("A Mango text index is queried through `_find`.");
  auto index = std::static_pointer_cast<const search::FieldIndex>(named.definition);
  if (index->partitioned() != request.scope.has_value()) {
    throw Error::bad_request(request.scope ? "`partition` not supported on this index"
                                           : "`partition` parameter is mandatory for queries to this index.");
  }
  auto parsed = parse_search_options(request, options, dialect, index->analyzers(), source.budget());
  source.require(parse_freshness(options) ? QuerySource::Freshness::current : QuerySource::Freshness::any);
  auto searcher = source.open(index);
  return search::answer_search(std::move(searcher), std::move(index), std::move(parsed), source.report(),
                               source.budget());
}

Task<Response> run_search(Request& request, search::Dialect dialect) {
  JsonView body;
  if (request.head.method == "POST") body = co_await request.json_body();
  const auto options = request.options(body);
  take_partition_option(request, body);
  refuse_partition_list(request, body);
  const OpenQuery open = [&](QuerySource& source) {
    source.budget().spend(body.text().size() / 8);
    check_body_options(request, dialect == search::Dialect::nouveau ? search_nouveau : search_index, body);
    return open_search(request, options, dialect, source);
  };
  co_return co_await respond_with_query(request, open);
}

}  // namespace

Task<Response> search_index(Request& request) {
  return run_search(request, search::Dialect::cloudant);
}

Task<Response> search_nouveau(Request& request) {
  return run_search(request, search::Dialect::nouveau);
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
