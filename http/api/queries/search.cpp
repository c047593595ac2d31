#include <algorithm>

#include "base/json/json_parse.hpp"
#include "base/text.hpp"
#include "http/api/common/query_response.hpp"
#include "http/api/common/view_options.hpp"
#include "http/request/json_response.hpp"
#include "http/request/partition_option.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"
#include "query/search/analysis/analyzer_members.hpp"
#include "query/search/parse/query_parser.hpp"
#include "query/search/search_answer.hpp"

namespace sectional::handlers {
namespace {

using search::Query;
using search::SortField;

constexpr std::uint64_t kDefaultHits = 25;
constexpr std::uint64_t kDefaultGroups = 10;
constexpr std::size_t kMaxSortFields = 32;
/// The most fields, ranges or values that one option may list.
constexpr std::size_t kMaxListed = 1024;
constexpr std::size_t kMaxTagBytes = 256;
constexpr std::uint64_t kMaxFragments = 1000;

constexpr auto kStrings = "be an array of strings";
constexpr auto kRanges = R"(look like {"price": {"cheap": "[0 TO 100]"}})";
constexpr auto kDrilldown = R"(be a field and its values, as in ["state", "old"], or an array of those)";

[[noreturn]] void refuse(std::string_view name, const std::string& requirement) {
  throw Error::query_parse("`" + std::string(name) + "` must " + requirement + ".");
}

void check_count(std::string_view name, std::size_t count, std::size_t max = kMaxListed) {
  if (count > max) refuse(name, "list at most " + std::to_string(max) + " items");
}

std::vector<std::string> strings_in(JsonView array, std::string_view name, const char* requirement) {
  if (!array.is_array()) refuse(name, requirement);
  std::vector<std::string> strings;
  for (const auto item : array.elements()) {
    if (!item.is_string()) refuse(name, requirement);
    strings.push_back(item.as_string());
    check_count(name, strings.size());
  }
  return strings;
}

/// Turns `[field, value, ...]` into a query for the documents that have any of those values in the field.
Query dimension_filter(JsonView dimension) {
  const auto words = strings_in(dimension, "drilldown", kDrilldown);
  if (words.size() < 2 || words[0].size() > search::kMaxFieldNameBytes) refuse("drilldown", kDrilldown);
  search::BooleanQuery any;
  for (std::size_t i = 1; i < words.size(); ++i) any.should.push_back({search::FacetQuery{words[0], words[i]}});
  return {std::move(any), 0};
}

/// Reads the options of `_search`, within the limits of the request's scope. Throws a 400 that names the option.
class SearchOptionsParser {
 public:
  SearchOptionsParser(const Request& request, const Options& options)
      : request_(request),
        options_(options),
        max_hits_(request.scope ? request.settings.max_partition_search_hits() : request.settings.max_search_hits()) {}

  search::SearchOptions parse(const search::Analyzers& analyzers, Budget& budget) const {
    if (request_.scope) refuse_global_options();
    const auto text = options_.text({"q", "query"});
    if (!text) throw Error::query_parse("Query must include a 'q' or 'query' argument");
    if (!is_utf8(*text)) refuse("query", "be UTF-8");
    const auto default_field = string("default_field", search::kMaxFieldNameBytes).value_or("default");

    search::SearchOptions parsed;
    auto& wanted = parsed.request;
    wanted.query = drill_down(search::parse_query(*text, default_field, analyzers, budget));
    wanted.order = order("sort");
    wanted.limit = count("limit", kDefaultHits, max_hits_);
    wanted.bookmark = string("bookmark").value_or("");
    for (const auto& field : names("counts").value_or(Names())) wanted.facets.counts.push_back({field});
    wanted.facets.ranges = ranges();
    wanted.groups = groups();
    if (wanted.groups && !wanted.bookmark.empty()) refuse("bookmark", "be left out of a search with `group_field`");

    parsed.include_docs = options_.flag("include_docs").value_or(false);
    parsed.include_fields = names("include_fields");
    parsed.highlight_fields = names("highlight_fields").value_or(Names());
    auto& style = parsed.highlight_style;
    style.pre_tag = string("highlight_pre_tag", kMaxTagBytes).value_or(style.pre_tag);
    style.post_tag = string("highlight_post_tag", kMaxTagBytes).value_or(style.post_tag);
    style.max_fragments = count("highlight_number", style.max_fragments, kMaxFragments);
    style.fragment_size = options_.count("highlight_size").value_or(style.fragment_size);
    return parsed;
  }

 private:
  using Names = std::set<std::string>;

  std::string to_json(std::string_view name, std::string_view text) const {
    try {
      return parse_json(text, request_.settings.max_json_depth());
    } catch (const Error&) {
      refuse(name, "be valid JSON");
    }
  }

  /// The option as validated JSON, or empty if it is absent.
  std::string json(std::string_view name) const {
    const auto text = options_.text({name});
    return text ? to_json(name, *text) : "";
  }

  /// Reads a string option. Clients send strings both bare and JSON-quoted, so both are accepted.
  std::optional<std::string> string(std::string_view name, std::size_t max_bytes = std::string::npos) const {
    auto text = options_.text({name});
    if (!text) return std::nullopt;
    if (!is_utf8(*text)) refuse(name, "be UTF-8");
    if (text->size() > 1 && text->starts_with('"') && text->ends_with('"')) text = JsonView(json(name)).as_string();
    if (text->size() > max_bytes) refuse(name, "have at most " + std::to_string(max_bytes) + " bytes");
    return text;
  }

  std::uint64_t count(std::string_view name, std::uint64_t absent, std::uint64_t max) const {
    const auto number = options_.count(name).value_or(std::min(absent, max));
    if (number <= max) return number;
    throw Error::query_parse("Value for " + std::string(name) + " is too large, must not exceed " + std::to_string(max))
        .because(name == "limit" ? ErrorCause::search_hit_limit : ErrorCause::unspecified);
  }

  std::optional<Names> names(std::string_view name) const {
    const auto array = json(name);
    if (array.empty()) return std::nullopt;
    const auto strings = strings_in(JsonView(array), name, kStrings);
    return Names(strings.begin(), strings.end());
  }

  search::SortOrder order(std::string_view name) const {
    const auto text = string(name).value_or("relevance");
    search::SortOrder order;
    if (text.starts_with('[') || text.starts_with('{')) {
      for (const auto& each : strings_in(JsonView(json(name)), name, kStrings)) order.push_back(SortField::parse(each));
    } else if (text != "relevance") {
      order.push_back(SortField::parse(text));
    }
    check_count(name, order.size(), kMaxSortFields);
    if (order.empty()) order.push_back(SortField::relevance());
    return order;
  }

  std::vector<search::RangeCounts> ranges() const {
    const auto object = json("ranges");
    if (!object.empty() && !JsonView(object).is_object()) refuse("ranges", kRanges);
    std::vector<search::RangeCounts> fields;
    std::size_t listed = 0;
    for (const auto& field : JsonView(object).members()) {
      if (!field.value.is_object()) refuse("ranges", kRanges);
      fields.push_back({field.name.as_string()});
      check_count("ranges", fields.size());
      for (const auto& [label, range] : field.value.members()) {
        if (!range.is_string()) refuse("ranges", kRanges);
        fields.back().ranges.push_back({label.as_string(), search::parse_number_range(range.as_string())});
        check_count("ranges", ++listed);
      }
    }
    return fields;
  }

  /// The JSON of every `drilldown`. Unlike other options, each occurrence in the query string counts.
  std::vector<std::string> drilldowns() const {
    std::vector<std::string> all;
    for (const auto& [name, value] : request_.target.parameters) {
      if (name == "drilldown") all.push_back(to_json(name, value));
    }
    if (all.empty() && options_.text({"drilldown"})) all.push_back(json("drilldown"));
    std::erase(all, "[]");
    return all;
  }

  Query drill_down(Query query) const {
    search::BooleanQuery all;
    std::size_t listed = 0;
    const auto add = [&](JsonView dimension) {
      all.must.push_back(dimension_filter(dimension));
      check_count("drilldown", listed += dimension.size() - 1);
    };
    for (const auto& text : drilldowns()) {
      const JsonView drilldown(text);
      if (drilldown.at(0).is_array()) {
        for (const auto dimension : drilldown.elements()) add(dimension);
      } else {
        add(drilldown);
      }
    }
    if (all.must.empty()) return query;
    all.must.push_back(std::move(query));
    return {std::move(all)};
  }

  std::optional<search::GroupRequest> groups() const {
    const auto field = string("group_field");
    if (!field) return std::nullopt;
    auto by = SortField::parse(*field);
    if (!by.reads_values() || by.by == SortField::By::distance) refuse("group_field", "name a field");
    return search::GroupRequest{std::move(by), order("group_sort"), count("group_limit", kDefaultGroups, max_hits_)};
  }

  void refuse_global_options() const {
    for (const std::string name : {"counts", "ranges", "drilldown", "group_field", "group_sort", "group_limit"}) {
      if (options_.text({name})) throw Error::bad_request("`partition` and `" + name + "` are incompatible");
    }
  }

  const Request& request_;
  const Options& options_;
  std::uint64_t max_hits_;
};

std::unique_ptr<ResultWriter> open_search(const Request& request, const Options& options, QuerySource& source) {
  const auto designs = request.database->designs();
  const auto& named = designs->at(request.arguments.at(0)).search_index(request.arguments.at(1));
  if (named.kind != IndexKind::search) throw Error::bad_request("A Mango text index is queried through `_find`.");
  auto index = std::static_pointer_cast<const search::FieldIndex>(named.definition);
  if (index->partitioned() != request.scope.has_value()) {
    throw Error::bad_request(request.scope ? "`partition` not supported on this index"
                                           : "`partition` parameter is mandatory for queries to this index.");
  }
  auto parsed = SearchOptionsParser(request, options).parse(index->analyzers(), source.budget());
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
