#include <algorithm>
#include <array>
#include <span>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "http/api/common/query_response.hpp"
#include "http/api/common/script_request.hpp"
#include "http/api/feeds/changes_result.hpp"
#include "http/api/feeds/consumers.hpp"
#include "http/middleware/metering.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"
#include "server/catalog/catalog.hpp"

namespace sectional::handlers {
namespace {

std::string since_text(const Request& request, const Options& options) {
  const auto resumed = request.head.header("last-event-id");
  auto text = resumed.empty() ? options.text({"since", "last-event-id"}).value_or("0") : std::string(resumed);
  if (text.size() > 1 && text.starts_with('"') && text.ends_with('"')) text = text.substr(1, text.size() - 2);
  return text;
}

std::optional<Sequence> parse_since(const Request& request, const Options& options, const SequenceTokens& tokens) {
  const auto text = since_text(request, options);
  if (text == "now") return std::nullopt;
  return tokens.parse(text);
}

/// The function that `designname/name` names under `filters`, or with `is_view` the map function under `views`.
Script find_function(const Database& database, const std::string& path, bool is_view) {
  const auto slash = path.find('/');
  if (slash == std::string::npos) {
    throw Error::bad_request(is_view ? "`view` must be of the form `designname/viewname`"
                                     : "`filter` must be of the form `designname/filtername`");
  }
  const auto designs = database.designs();
  const auto& design = designs->at(std::string(kDesignPrefix) + path.substr(0, slash));
  const auto name = path.substr(slash + 1);
  const JsonView body(design.body);
  const auto source = is_view ? body["views"][name]["map"] : body["filters"][name];
  if (!source.is_string()) throw Error::not_found("missing json key: " + excerpt(name));
  return design.function((is_view ? "_view/" : "_filter/") + name, source.as_string(), database.design_context());
}

ChangesFilter parse_filter(const Request& request, const Options& options, JsonView body, Budget& budget) {
  const auto name = options.text({"filter"}).value_or("");
  if (name.empty()) return {};
  if (name == "_design") return DesignFilter{};
  if (name == "_selector") {
    const auto selector = options.json({"selector"});
    if (!selector) throw Error::bad_request("Selector must be specified in POST payload");
    if (!JsonView(*selector).is_object()) throw Error::bad_request("Selector error: expected a JSON object");
    return mango::Selector::parse(JsonView(*selector));
  }
  if (name == "_doc_ids") {
    const auto list = options.json({"doc_ids"}).value_or("");
    IdFilter ids;
    bool valid = JsonView(list).is_array();
    for (const auto id : JsonView(list).elements()) {
      valid = valid && id.is_string();
      if (valid) ids.insert(id.as_string());
    }
    if (!valid) throw Error::bad_request("`doc_ids` filter parameter is not a list of doc ids.");
    return ids;
  }
  if (name == "_view") return ViewFilter{find_function(*request.database, options.text({"view"}).value_or(""), true)};
  return ScriptFilter{find_function(*request.database, name, false), filter_request_json(request, body, budget)};
}

ChangesQuery parse_changes_query(const Request& request, const Options& options, const FeedOptions& feed) {
  ChangesQuery query{feed, request.time_limit(), request.token_form()};
  query.direction = options.flag("descending") == true ? Direction::descending : Direction::ascending;
  query.limit = options.count("limit");
  query.seq_interval = std::max<std::uint64_t>(1, options.count("seq_interval").value_or(1));
  query.include_docs = options.flag("include_docs").value_or(false);
  query.attachments = options.flag("attachments").value_or(false);
  query.conflicts = options.flag("conflicts").value_or(false);
  const auto style = options.text({"style"}).value_or("main_only");
  if (style != "main_only" && style != "all_docs") throw Error::bad_request("`style` must be main_only or all_docs.");
  query.all_leaves = style == "all_docs";
  query.resumes = since_text(request, options) != "0";
  const auto slice = Slice::parse(options.text({"slice"}).value_or("1/1"));
  if (!slice)
    throw Error::bad_request("`slice` must be like 2/8: a part from 1 on, and how many there are, up to 65536.");
  query.slice = *slice;
  return query;
}

Task<Response> changes_round(Request& request, const ChangesQuery& query, FeedProgress& progress, bool is_last) {
  const OpenQuery open = [&](QuerySource& source) { return open_changes(source, query, progress, is_last); };
  co_return co_await respond_with_query(request, open);
}

Task<Response> events_round(const DatabaseEvents& events, FeedRound round, std::optional<Sequence> since,
                            std::optional<std::uint64_t> limit, bool descending) {
  constexpr std::array kKinds{"created", "updated", "deleted"};
  const auto newest = events.newest();
  auto reached = std::min(since.value_or(newest), newest);
  const auto room = limit ? *limit - round.rows() : SIZE_MAX;
  auto listed = descending ? events.after(0, SIZE_MAX) : events.after(reached, room);
  if (descending) std::ranges::reverse(listed);
  const auto count = std::min<std::size_t>(listed.size(), room);
  const SequenceTokens tokens(events.uuid());
  std::string out;
  for (const auto& event : std::span(listed).first(count)) {
    reached = event.sequence;
    const auto token = tokens.token(reached);
    round.begin_row(out);
    JsonWriter json(out);
    json.begin_object()
        .member("db_name", event.database)
        .member("type", kKinds.at(static_cast<std::size_t>(event.kind)));
    json.member("seq", token).end_object();
    round.end_row(out, token);
  }
  const auto pending = descending ? listed.size() - count : newest - std::min(newest, reached);
  round.finish(out, reached, tokens.token(reached), pending, descending || round.rows() == limit);
  co_return Response::of_json(std::move(out));
}

}  // namespace

Task<Response> changes(Request& request) {
  JsonView body;
  if (request.head.method == "POST") {
    request.require_json_content_type();
    body = co_await request.json_body();
  }
  check_body_options(request, changes, body);
  const auto options = request.options(body);
  auto feed = FeedOptions::parse(options);
  const auto since = parse_since(request, options, *request.database->tokens());
  const auto query = co_await request.call.attempt([&](Budget& budget) {
    budget.spend(body.text().size() / 8);
    auto parsed = std::make_shared<ChangesQuery>(parse_changes_query(request, options, feed));
    parsed->filter = parse_filter(request, options, body, budget);
    if (const auto fields = body["fields"];
        fields && !fields.is_null() && std::holds_alternative<mango::Selector>(parsed->filter))
      parsed->fields = mango::Projection::parse(fields, budget);
    return parsed;
  });
  feed.only_ids = std::get_if<IdFilter>(&query->filter);
  if (feed.only_ids != nullptr && !request.scope && request.database->partitioned()) {
    for (const auto& id : *feed.only_ids) {
      if (const auto partition = PartitionKey::of_document(id)) request.name_partition(*partition);
    }
  }
  co_await admit_partitions(request);
  if (auto name = options.text({"consumer"})) {
    if (query->direction == Direction::descending) throw Error::bad_request("A descending feed has no `consumer`.");
    auto following = follow_consumer(request, std::move(*name), query->slice, since, feed);
    co_await following;
  }
  const RunRound run = [&request, query](FeedProgress& progress, bool is_last) {
    return changes_round(request, *query, progress, is_last);
  };
  co_return co_await respond_with_feed(request, request.database->signal(), feed, since, run);
}

Task<Response> database_updates(Request& request) {
  const auto& events = request.node.catalog().events();
  const auto options = request.options();
  const auto feed = FeedOptions::parse(options);
  const auto since = parse_since(request, options, SequenceTokens(events.uuid()));
  const auto limit = options.count("limit");
  const bool descending = options.flag("descending") == true;
  co_await request.call.attempt([&](Budget& budget) { request.node.catalog().complete_events(budget); });
  const RunRound run = [&events, type = feed.type, limit, descending](FeedProgress& progress, bool is_last) {
    return events_round(events, FeedRound(type, progress, is_last), progress.since, limit, descending);
  };
  co_return co_await respond_with_feed(request, events.signal(), feed, since, run);
}

}  // namespace sectional::handlers
