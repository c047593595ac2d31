#include <algorithm>

#include "http/api/common/query_response.hpp"
#include "http/request/json_response.hpp"
#include "http/request/partition_option.hpp"
#include "http/routing/handlers.hpp"
#include "query/aggregate/aggregate.hpp"
#include "query/mango/plan/explain.hpp"
#include "query/mango/plan/index_list.hpp"
#include "query/mango/plan/planner.hpp"
#include "query/mango/run/find.hpp"
#include "server/read/first_builds.hpp"

namespace sectional::handlers {
namespace {

/// Reads the body, and confines the request to the partitions that the body or the query string names, if any.
Task<JsonView> query_body(Request& request) {
  const auto body = co_await request.json_object_body();
  take_partition_option(request, {});
  enter_scope(request, mango::scope_of(body, request.scope, request.database->partitioned()));
  take_partition_list(request, body);
  co_return body;
}

/// Whether a design document with `"autoupdate": false` defines the index. Its owner has asked that the index be built
/// only by a query that updates it.
bool is_built_on_demand(const DesignSet& designs, IndexId id) {
  return std::ranges::any_of(mango::mango_indexes(designs), [&](const NamedIndex* index) {
    return index->definition->id() == id && JsonView(designs.at(index->design_id).body)["autoupdate"].is_false();
  });
}

/// One `_find`, `_aggregate` or `_explain`. It is planned again each time that an index of its plan turns out to be
/// unbuilt, so a query whose indexes are current pays nothing for the check.
class MangoQuery {
 public:
  MangoQuery(Request& request, JsonView body, bool aggregates)
      : request_(request),
        body_(body),
        aggregates_(aggregates),
        builds_(request.call, *request.database, request.scopes()) {}

  std::unique_ptr<ResultWriter> open(QuerySource& source) {
    auto& budget = source.budget();
    const auto designs = source.database().designs();
    if (!aggregates_) {
      auto query = parse(budget);
      require_freshness(query, source);
      return mango::find(std::move(query), designs, source, source, budget);
    }
    auto aggregation = parse_aggregation(budget);
    require_freshness(aggregation.matches, source);
    return aggregate::run(std::move(aggregation), *designs, source, source, budget);
  }

  Task<bool> avoid_wait(IndexId index) {
    if (!updates_ && when_stale_ != QuerySource::Freshness::any &&
        is_built_on_demand(*request_.database->designs(), index)) {
      when_stale_ = QuerySource::Freshness::any;
      co_return true;
    }
    co_return co_await builds_.discover(index);
  }

  /// Finds the unbuilt indexes that `open` would run into.
  Task<void> settle_plan() {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      const auto indexes = co_await request_.call.attempt([this](Budget& budget) {
        const auto designs = request_.database->designs();
        return mango::plan_query(parse(budget), *designs, budget).index_ids();
      });
      for (const auto index : indexes) {
        if (index == mango::kAllDocsId) continue;
        const bool is_unbuilt = co_await builds_.discover(index);
        has_changed = has_changed || is_unbuilt;
      }
    }
  }

  mango::FindRequest parse(Budget& budget) const {
    if (aggregates_) return parse_aggregation(budget).matches;
    budget.spend_bytes(body_.text().size());
    auto query = mango::FindRequest::parse(body_, where(), budget);
    note_unbuilt(query);
    return query;
  }

 private:
  aggregate::Request parse_aggregation(Budget& budget) const {
    budget.spend_bytes(body_.text().size());
    auto aggregation = aggregate::Request::parse(body_, where(), budget);
    note_unbuilt(aggregation.matches);
    return aggregation;
  }

  mango::FindScope where() const {
    return {request_.database->partitioned(), request_.scope, request_.settings.max_partition_find_rows(),
            !request_.partitions.empty()};
  }

  void note_unbuilt(mango::FindRequest& query) const {
    for (const auto& [index, progress] : builds_.unbuilt()) query.unbuilt.push_back(index);
  }

  void require_freshness(const mango::FindRequest& query, QuerySource& source) {
    updates_ = query.update;
    source.require(updates_ ? QuerySource::Freshness::current : when_stale_);
  }

  Request& request_;
  JsonView body_;
  bool aggregates_;
  FirstBuilds builds_;
  bool updates_ = true;
  QuerySource::Freshness when_stale_ = QuerySource::Freshness::built;
};

Task<Response> answer_query(Request& request, bool aggregates) {
  const auto body = co_await query_body(request);
  MangoQuery query(request, body, aggregates);
  const OpenQuery open = [&](QuerySource& source) { return query.open(source); };
  const AvoidWait avoid_wait = [&](IndexId index) { return query.avoid_wait(index); };
  auto answering =
      aggregates ? respond_with_query(request, open, "\n", &avoid_wait) : respond_with_rows(request, open, &avoid_wait);
  co_return co_await answering;
}

}  // namespace

Task<Response> find(Request& request) {
  return answer_query(request, false);
}

Task<Response> aggregate_documents(Request& request) {
  return answer_query(request, true);
}

Task<Response> explain(Request& request) {
  const auto body = co_await query_body(request);
  MangoQuery query(request, body, aggregate::is_aggregation(body));
  co_await query.settle_plan();
  const OpenQuery open = [&](QuerySource& source) {
    const auto& database = *request.database;
    std::string text;
    JsonWriter json(text);
    mango::explain(json, database.name(), query.parse(source.budget()), *database.designs(), source, source.budget());
    return text_result(std::move(text));
  };
  co_return co_await respond_with_query(request, open);
}

}  // namespace sectional::handlers
