#include <algorithm>

#include "http/api/common/query_response.hpp"
#include "http/request/json_response.hpp"
#include "http/request/partition_option.hpp"
#include "http/routing/handlers.hpp"
#include "query/mango/plan/explain.hpp"
#include "query/mango/plan/index_list.hpp"
#include "query/mango/plan/planner.hpp"
#include "query/mango/run/find.hpp"
#include "server/read/first_builds.hpp"

namespace sectional::handlers {
namespace {

/// Reads the body, and confines the request to the partition that the body or the query string names, if any.
Task<JsonView> query_body(Request& request) {
  const auto body = co_await request.json_object_body();
  take_partition_option(request, {});
  enter_scope(request, mango::scope_of(body, request.scope, request.database->partitioned()));
  co_return body;
}

/// Whether a design document with `"autoupdate": false` defines the index. Its owner has asked that the index be built
/// only by a query that updates it.
bool is_built_on_demand(const DesignSet& designs, IndexId id) {
  return std::ranges::any_of(mango::mango_indexes(designs), [&](const NamedIndex* index) {
    return index->definition->id() == id && JsonView(designs.at(index->design_id).body)["autoupdate"].is_false();
  });
}

/// One `_find` or `_explain`. It is planned again each time that an index of its plan turns out to be unbuilt, so a
/// query whose indexes are current pays nothing for the check.
class MangoQuery {
 public:
  MangoQuery(Request& request, JsonView body)
      : request_(request), body_(body), builds_(request.call, *request.database, request.scope) {}

  std::unique_ptr<ResultWriter> open(QuerySource& source) {
    auto query = parse(source.budget());
    updates_ = query.update;
    source.require(updates_ ? QuerySource::Freshness::current : when_stale_);
    return mango::find(std::move(query), source.database().designs(), source, source, source.budget());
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
    budget.spend_bytes(body_.text().size());
    auto query = mango::FindRequest::parse(
        body_, {request_.database->partitioned(), request_.scope, request_.settings.max_partition_find_rows()}, budget);
    for (const auto& [index, progress] : builds_.unbuilt()) query.unbuilt.push_back(index);
    return query;
  }

 private:
  Request& request_;
  JsonView body_;
  FirstBuilds builds_;
  bool updates_ = true;
  QuerySource::Freshness when_stale_ = QuerySource::Freshness::built;
};

}  // namespace

Task<Response> find(Request& request) {
  const auto body = co_await query_body(request);
  MangoQuery query(request, body);
  const OpenQuery open = [&](QuerySource& source) { return query.open(source); };
  const AvoidWait avoid_wait = [&](IndexId index) { return query.avoid_wait(index); };
  co_return co_await respond_with_rows(request, open, &avoid_wait);
}

Task<Response> explain(Request& request) {
  const auto body = co_await query_body(request);
  MangoQuery query(request, body);
  co_await query.settle_plan();
  const auto write = [&](JsonWriter& json, Budget& budget) {
    const auto& database = *request.database;
    mango::explain(json, database.name(), query.parse(budget), *database.designs(), budget);
  };
  co_return co_await respond_with_json(request, write);
}

}  // namespace sectional::handlers
