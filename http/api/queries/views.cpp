#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "http/api/common/attachment_data.hpp"
#include "http/api/common/query_response.hpp"
#include "http/api/common/view_options.hpp"
#include "http/api/queries/view_results.hpp"
#include "http/message/preconditions.hpp"
#include "http/request/partition_option.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"
#include "query/index/stored_index.hpp"

namespace sectional::handlers {
namespace {

/// The rows that a route lists.
enum class Listing { all_docs, design_docs, local_docs, conflicted, view };

/// Opens queries on the rows that a request's route names. A view keeps the definition that it had when this object was
/// made. The request and the source must outlive this object and the writers that it opens.
class ViewRoute {
 public:
  ViewRoute(const Request& request, Listing listing, QuerySource& source)
      : request_(request),
        listing_(listing),
        source_(source),
        designs_(listing == Listing::view ? source.database().designs() : nullptr) {}

  /// Opens a query in the source's scope. In a partition, the row limit applies. Throws a 400 or `not_found`.
  std::unique_ptr<ResultWriter> open(ViewQuery query) const {
    if (query.update_seq && !request_.partitions.empty())
      throw Error::query_parse("`update_seq` and `partitions` are incompatible");
    if (source_.is_by_partition()) {
      const auto cap = request_.settings.max_partition_rows();
      if (query.limit > cap)
        throw Error::query_parse("Limit is too large, must not exceed " + std::to_string(cap))
            .because(ErrorCause::row_limit);
      query.limit_is_cap = !query.limit;
      query.limit = query.limit.value_or(cap);
    }
    query.masks_sequence = request_.token_form() == TokenForm::masked;
    const bool attachments = query.attachments;
    auto writer = open_rows(std::move(query));
    return attachments ? with_attachment_data(source_, std::move(writer)) : std::move(writer);
  }

 private:
  std::unique_ptr<ResultWriter> open_rows(ViewQuery query) const {
    switch (listing_) {
      case Listing::all_docs:
        return open_all_docs(source_, KeyRange::all(), std::move(query));
      case Listing::design_docs:
        return open_all_docs(source_, KeyRange::with_prefix(kDesignPrefix), std::move(query));
      case Listing::local_docs:
        return open_local_docs(source_, std::move(query));
      case Listing::conflicted:
        return open_conflicted(source_, std::move(query));
      case Listing::view:
        break;
    }
    const auto& design = designs_->at(request_.arguments.at(0));
    return open_view(source_, design, design.view(request_.arguments.at(1)), std::move(query));
  }

  const Request& request_;
  Listing listing_;
  QuerySource& source_;
  /// The design documents at construction. Null unless the listing is a view.
  std::shared_ptr<const DesignSet> designs_;
};

/// The answers of `/queries`, each opened when the one before it has ended.
class ManyResults final : public ResultWriter {
 public:
  /// `queries` is an array of objects of options, which override those of the query string.
  ManyResults(const Request& request, Listing listing, QuerySource& source, JsonView queries)
      : request_(request),
        source_(source),
        route_(request, listing, source),
        reads_index_(listing == Listing::view),
        queries_(queries.elements()),
        next_(queries_.begin()) {
    // Every query is parsed before any runs, because the database's sequence must be read before its rows.
    bool wants_sequence = false;
    for (const auto query : queries_) wants_sequence = parse(query).update_seq || wants_sequence;
    if (wants_sequence && !source_.scope()) source_.update_sequence();
  }

  bool write_next(std::string& out) override {
    if (!current_) {
      const bool done = next_ == queries_.end();
      out += !std::exchange(started_, true) ? R"({"results":[)" : done ? "" : ",";
      if (done) {
        out += "]}";
        return false;
      }
      time_left_ = std::chrono::milliseconds(request_.settings.partition_timeout_ms());
      source_.move_to(scope_named_by(request_, *next_));
      within_time_limit([&] { current_ = open(*next_); });
      ++next_;
    }
    within_time_limit([&] {
      if (!current_->write_next(out)) current_.reset();
    });
    return true;
  }

  /// Opens each remaining query once, to raise its errors early. From then on, every node keeps its index snapshot.
  void validate_remaining() override {
    if (current_) current_->validate_remaining();
    if (reads_index_ && next_ != queries_.end()) source_.require_one_snapshot();
    const auto scope = source_.scope();
    for (auto later = next_; later != queries_.end(); ++later) {
      source_.move_to(scope_named_by(request_, *later));
      open(*later)->validate_remaining();
    }
    source_.move_to(scope);
    is_checked_ = true;
  }

 private:
  ViewQuery parse(JsonView query) const {
    source_.budget().spend(1 + query.text().size() / 8);
    auto options = request_.options();
    options.add(query);
    return parse_view_query(options);
  }

  std::unique_ptr<ResultWriter> open(JsonView query) {
    try {
      return route_.open(parse(query));
    } catch (const IndexBehind&) {
      if (!is_checked_) throw;
    }
    // The same snapshot was fresh enough when it was checked, so the index lacks only writes acknowledged since.
    auto parsed = parse(query);
    parsed.fresh = false;
    return route_.open(std::move(parsed));
  }

  /// Runs `work`. A query of one partition is held to the partition timeout, even inside a global request.
  template <class Work>
  void within_time_limit(Work work) {
    if (request_.scope || !source_.scope()) return work();
    auto& budget = source_.budget();
    const auto of_request = budget.deadline();
    const auto began = Clock::now();
    budget.set_deadline(std::min(of_request, began + time_left_));
    work();
    time_left_ -= Clock::now() - began;
    budget.set_deadline(of_request);
  }

  const Request& request_;
  QuerySource& source_;
  const ViewRoute route_;
  const bool reads_index_;
  JsonItems<JsonView> queries_;
  JsonItems<JsonView>::Iterator next_;
  std::unique_ptr<ResultWriter> current_;
  Clock::duration time_left_{};
  bool started_ = false;
  bool is_checked_ = false;
};

/// `update=lazy` does not wait for the index, but spares it the indexer's batching delay.
void hurry_if_lazy(const Request& request, const Options& options) {
  if (options.text({"update"}) != "lazy" && options.text({"stale"}) != "update_after") return;
  const auto designs = request.database->designs();
  const auto index = designs->at(request.arguments.at(0)).view(request.arguments.at(1)).definition->id();
  for (const auto& scope : request.scopes())
    request.database->shards(scope).hurry_index(index, request.database->arrival());
}

/// Whether the answer may be long enough to be streamed, and changes only with the sequences of the request's scopes.
bool wants_version(const Request& request, Listing listing, const ViewQuery& query) {
  constexpr std::uint64_t kMostRowsOfShortAnswer = 50;
  if (listing == Listing::local_docs || !query.fresh || query.limit.value_or(UINT64_MAX) <= kMostRowsOfShortAnswer)
    return false;
  // The removal of a tombstone, which `keys` would show, takes no sequence.
  if (listing != Listing::view) return !query.keys;
  const auto designs = request.database->designs();
  const bool reduces =
      designs->at(request.arguments.at(0)).view(request.arguments.at(1)).definition->reducer() != nullptr;
  return !reduces || query.reduce == false || query.group_level > 0;
}

/// The tag of a streamed answer, whose headers leave before its content is known: a digest of what the content depends
/// on. It must be taken before the query starts, so that the answer is no older than its tag.
std::string version_of(const Request& request, Listing listing, Budget& budget) {
  const auto& database = *request.database;
  auto state = database.uuid() + std::string(request.head.target);
  if (listing == Listing::view) state += database.designs()->at(request.arguments.at(0)).body;
  for (const auto& scope : request.scopes()) {
    // A member must not learn the sequence, which shows how often others write.
    state += database.token(database.update_sequence(scope, budget), request.token_form());
  }
  return to_hex(md5({state}));
}

/// A short answer is tagged by its content, so its tag outlasts the writes that do not change it.
void tag_answer(const RequestHead& head, const std::string& version, Response& response) {
  if (head.method == "POST" || (response.rest && version.empty())) return;
  const auto tag =
      response.rest ? version : fmt::format("{:x}-{:x}", response.body.size(), std::hash<std::string>()(response.body));
  if (is_listed_in_if_none_match(head, tag)) response = Response{304};
  response.add_etag(tag);
}

Task<Response> single_query(Request& request, Listing listing) {
  JsonView body;
  if (request.head.method == "POST") {
    request.require_json_content_type();
    body = co_await request.json_body();
  }
  const auto options = request.options(body);
  if (body && options.text({"queries"})) {
    throw Error::bad_request("The `queries` parameter is no longer supported at this endpoint");
  }
  take_partition_option(request, body);
  const bool takes_list = listing == Listing::all_docs || listing == Listing::view;
  takes_list ? take_partition_list(request, body) : refuse_partition_list(request, body);
  if (listing == Listing::all_docs && !request.is_by_partition() && request.database->partitioned()) {
    const auto keys = options.json({"keys"}).value_or("[" + options.json({"key"}).value_or("") + "]");
    for (const auto key : JsonView(keys).elements()) request.name_in_batch(key.string_or(""));
  }
  // A body may be long, so it is parsed on the query's budget.
  const auto of_url = request.head.method == "POST" ? std::nullopt : std::optional(parse_view_query(options));
  const OpenQuery open = [&](QuerySource& source) {
    source.budget().spend(body.text().size() / 8);
    if (body) check_body_options(request, view, body);
    return ViewRoute(request, listing, source).open(of_url ? *of_url : parse_view_query(options));
  };
  std::string version;
  if (of_url && wants_version(request, listing, *of_url))
    version = co_await request.call.attempt([&](Budget& budget) { return version_of(request, listing, budget); });
  auto response = co_await respond_with_rows(request, open);
  if (listing == Listing::view) hurry_if_lazy(request, options);
  tag_answer(request.head, version, response);
  co_return response;
}

/// Checks the option names of each query, and returns the distinct scopes of the queries.
std::set<Scope> scopes_of(const Request& request, JsonView queries, Budget& budget) {
  std::set<Scope> scopes;
  for (const auto query : queries.elements()) {
    budget.spend(1 + query.text().size() / 8);
    check_body_options(request, view, query);
    refuse_partition_list(request, query);
    scopes.insert(scope_named_by(request, query));
  }
  return scopes;
}

Task<Response> many_queries(Request& request, Listing listing) {
  const auto body = co_await request.json_object_body();
  check_body_options(request, view_queries, body);
  refuse_partition_list(request, body);
  const auto queries = body["queries"];
  if (!queries.is_array()) throw Error::bad_request("POST body must include `queries` parameter, an array.");
  take_partition_option(request, body);
  const auto scopes =
      co_await request.call.attempt([&](Budget& budget) { return scopes_of(request, queries, budget); });
  if (scopes.size() == 1) enter_scope(request, *scopes.begin());
  for (const auto& scope : scopes) {
    if (scope && !request.scope) request.name_partition(*scope);
  }
  const OpenQuery open = [&](QuerySource& source) {
    return std::make_unique<ManyResults>(request, listing, source, queries);
  };
  co_return co_await respond_with_query(request, open);
}

}  // namespace

Task<Response> all_docs(Request& request) {
  return single_query(request, Listing::all_docs);
}

Task<Response> all_docs_queries(Request& request) {
  return many_queries(request, Listing::all_docs);
}

Task<Response> design_docs(Request& request) {
  return single_query(request, Listing::design_docs);
}

Task<Response> design_docs_queries(Request& request) {
  return many_queries(request, Listing::design_docs);
}

Task<Response> local_docs(Request& request) {
  return single_query(request, Listing::local_docs);
}

Task<Response> local_docs_queries(Request& request) {
  return many_queries(request, Listing::local_docs);
}

Task<Response> list_conflicted(Request& request) {
  const auto options = request.options();
  take_partition_option(request, {});
  const OpenQuery open = [&](QuerySource& source) {
    return ViewRoute(request, Listing::conflicted, source).open(parse_view_query(options));
  };
  co_return co_await respond_with_query(request, open);
}

Task<Response> view(Request& request) {
  return single_query(request, Listing::view);
}

Task<Response> view_queries(Request& request) {
  return many_queries(request, Listing::view);
}

}  // namespace sectional::handlers
