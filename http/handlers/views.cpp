#include "http/attachment_data.hpp"
#include "http/handlers/handlers.hpp"
#include "http/query_response.hpp"
#include "http/view_options.hpp"
#include "http/view_results.hpp"

namespace sectional::handlers {
namespace {

/// Opens one query on what a route names.
using Opener = std::unique_ptr<ResultWriter> (*)(const Request&, QuerySource&, ViewQuery);

std::unique_ptr<ResultWriter> on_all_docs(const Request& /*request*/, QuerySource& source, ViewQuery query) {
  return open_all_docs(source, KeyRange::all(), std::move(query));
}

std::unique_ptr<ResultWriter> on_design_docs(const Request& /*request*/, QuerySource& source, ViewQuery query) {
  return open_all_docs(source, KeyRange::with_prefix(kDesignPrefix), std::move(query));
}

std::unique_ptr<ResultWriter> on_local_docs(const Request& /*request*/, QuerySource& source, ViewQuery query) {
  return open_local_docs(source, std::move(query));
}

std::unique_ptr<ResultWriter> on_view(const Request& request, QuerySource& source, ViewQuery query) {
  const auto designs = source.database().designs();
  const auto& design = designs->at(request.arguments.at(0));
  return open_view(source, design, design.view(request.arguments.at(1)), std::move(query));
}

ViewQuery parse_limited_query(const Request& request, const Options& options) {
  auto query = parse_view_query(options);
  if (!request.scope) return query;
  const auto cap = request.settings.max_partition_rows();
  if (query.limit > cap) throw Error::query_parse("Limit is too large, must not exceed " + std::to_string(cap));
  query.limit_is_cap = !query.limit;
  query.limit = query.limit.value_or(cap);
  return query;
}

std::unique_ptr<ResultWriter> open_query(const Request& request, QuerySource& source, Opener opener,
                                         const Options& options) {
  auto query = parse_limited_query(request, options);
  const bool attachments = query.attachments;
  auto writer = opener(request, source, std::move(query));
  return attachments ? with_attachment_data(source, std::move(writer)) : std::move(writer);
}

/// `update=lazy` does not wait for the index, but spares it the indexer's batching delay.
void hurry_if_lazy(const Request& request, const Options& options) {
  if (options.text({"update"}) != "lazy" && options.text({"stale"}) != "update_after") return;
  const auto designs = request.database->designs();
  const auto index = designs->at(request.arguments.at(0)).view(request.arguments.at(1)).definition->id();
  const auto nobody = std::make_shared<IndexCallback>([](const std::optional<Error>& /*error*/) {});
  for (const auto& shard : request.database->shards(request.scope)) {
    shard->await_index(index, request.database->arrival(), nobody);
  }
}

Task<Response> single_query(Request& request, Opener opener) {
  JsonView body;
  if (request.head.method == "POST") {
    request.require_json_content_type();
    body = co_await request.json_body();
  }
  const auto options = request.options(body);
  take_partition_parameter(request, options);
  const OpenQuery open = [&](QuerySource& source) {
    source.budget().spend(body.text().size() / 8);
    return open_query(request, source, opener, options);
  };
  auto response = co_await respond_with_query(request, open);
  if (opener == on_view) hurry_if_lazy(request, options);
  co_return response;
}

/// The answers of `/queries`, each opened when the one before it has ended.
class ManyResults final : public ResultWriter {
 public:
  ManyResults(const Request& request, QuerySource& source, Opener opener, JsonView queries)
      : request_(request), source_(source), opener_(opener), queries_(queries.elements()), next_(queries_.begin()) {
    // Each is opened once beforehand, so that a bad option or an index that is behind shows before any output.
    for (const auto query : queries_) open(query);
  }

  bool write_next(std::string& out) override {
    if (!current_) {
      const bool done = next_ == queries_.end();
      out += !std::exchange(started_, true) ? R"({"results":[)" : done ? "" : ",";
      if (done) {
        out += "]}";
        return false;
      }
      current_ = open(*next_);
      ++next_;
    }
    if (!current_->write_next(out)) current_.reset();
    return true;
  }

 private:
  std::unique_ptr<ResultWriter> open(JsonView query) {
    source_.budget().spend(query.text().size() / 8);
    auto options = request_.options();
    options.add(query);
    return open_query(request_, source_, opener_, options);
  }

  const Request& request_;
  QuerySource& source_;
  Opener opener_;
  JsonItems<JsonView> queries_;
  JsonItems<JsonView>::Iterator next_;
  std::unique_ptr<ResultWriter> current_;
  bool started_ = false;
};

Task<Response> many_queries(Request& request, Opener opener) {
  const auto body = co_await request.json_object_body();
  const auto queries = body["queries"];
  if (!queries.is_array()) throw Error::bad_request("POST body must include `queries` parameter, an array.");
  take_partition_parameter(request, request.options());
  const OpenQuery open = [&](QuerySource& source) {
    return std::make_unique<ManyResults>(request, source, opener, queries);
  };
  co_return co_await respond_with_query(request, open);
}

}  // namespace

Task<Response> all_docs(Request& request) {
  return single_query(request, on_all_docs);
}

Task<Response> all_docs_queries(Request& request) {
  return many_queries(request, on_all_docs);
}

Task<Response> design_docs(Request& request) {
  return single_query(request, on_design_docs);
}

Task<Response> design_docs_queries(Request& request) {
  return many_queries(request, on_design_docs);
}

Task<Response> local_docs(Request& request) {
  return single_query(request, on_local_docs);
}

Task<Response> local_docs_queries(Request& request) {
  return many_queries(request, on_local_docs);
}

Task<Response> view(Request& request) {
  return single_query(request, on_view);
}

Task<Response> view_queries(Request& request) {
  return many_queries(request, on_view);
}

}  // namespace sectional::handlers
