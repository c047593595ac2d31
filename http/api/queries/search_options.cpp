#include "http/api/queries/search_options.hpp"

#include <algorithm>

#include "base/json/json_parse.hpp"
#include "base/text.hpp"
#include "query/search/parse/query_parser.hpp"

namespace sectional {
namespace {

using search::Query;
using search::SortField;

constexpr std::uint64_t kDefaultHits = 25;
constexpr std::uint64_t kDefaultGroups = 10;
constexpr std::uint64_t kDefaultTopCounts = 10;
/// Nouveau has no limit, and applications ask it for all their matches at once.
constexpr std::uint64_t kMaxNouveauHits = 1'000'000;
constexpr std::size_t kMaxSortFields = 32;
/// The most fields, ranges or values that one option may list.
constexpr std::size_t kMaxListed = 1024;
constexpr std::size_t kMaxTagBytes = 256;
constexpr std::uint64_t kMaxFragments = 1000;

constexpr auto kStrings = "be an array of strings";
constexpr auto kRanges = R"(look like {"price": {"cheap": "[0 TO 100]"}})";
constexpr auto kNouveauRanges = R"(look like {"price": [{"label": "cheap", "min": 0, "max": 100}]})";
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

/// Reads `{"label": ..., "min": ..., "max": ...}`. An end that is not given is open, and one that is given is included.
search::RangeCount nouveau_range(JsonView range) {
  const auto is_bound = [](JsonView end) { return !end || end.is_null() || end.is_number(); };
  if (!range["label"].is_string() || !is_bound(range["min"]) || !is_bound(range["max"]))
    refuse("ranges", kNouveauRanges);
  search::NumberRange numbers;
  if (range["min"].is_number()) numbers.low = range["min"].as_double();
  if (range["max"].is_number()) numbers.high = range["max"].as_double();
  numbers.include_low = !range["min_inclusive"].is_false();
  numbers.include_high = !range["max_inclusive"].is_false();
  return {range["label"].as_string(), numbers};
}

class SearchOptionsParser {
 public:
  SearchOptionsParser(const Request& request, const Options& options, search::Dialect dialect)
      : request_(request), options_(options), is_nouveau_(dialect == search::Dialect::nouveau) {
    max_hits_ = is_nouveau_ ? kMaxNouveauHits : request.settings.max_search_hits();
    if (request.scope) max_hits_ = request.settings.max_partition_search_hits();
  }

  search::SearchOptions parse_common(const search::Analyzers& analyzers, Budget& budget) const {
    const auto text = options_.text({"q", "query"});
    if (!text) throw Error::query_parse("Query must include a 'q' or 'query' argument");
    if (!is_utf8(*text)) refuse("query", "be UTF-8");
    const auto default_field = string("default_field", search::kMaxFieldNameBytes).value_or("default");

    search::SearchOptions parsed;
    auto& wanted = parsed.request;
    wanted.query = search::parse_query(*text, default_field, analyzers, budget);
    wanted.order = order("sort");
    wanted.limit = count("limit", kDefaultHits, max_hits_);
    wanted.bookmark = string("bookmark").value_or("");
    for (const auto& field : names("counts").value_or(Names())) wanted.facets.counts.push_back({field});
    parsed.include_docs = options_.flag("include_docs").value_or(false);
    return parsed;
  }

  void add_nouveau(search::SearchOptions& parsed) const {
    parsed.dialect = search::Dialect::nouveau;
    parsed.top_counts = count("top_n", kDefaultTopCounts, search::kMaxCountedValues);
    const auto object = json("ranges");
    if (!object.empty() && !JsonView(object).is_object()) refuse("ranges", kNouveauRanges);
    std::size_t listed = 0;
    for (const auto& [name, list] : JsonView(object).members()) {
      if (!list.is_array()) refuse("ranges", kNouveauRanges);
      check_count("ranges", listed += std::max<std::size_t>(list.size(), 1));
      auto& field = parsed.request.facets.ranges.emplace_back(search::RangeCounts{name.as_string()});
      for (const auto range : list.elements()) field.ranges.push_back(nouveau_range(range));
    }
  }

  void add_cloudant(search::SearchOptions& parsed) const {
    auto& wanted = parsed.request;
    wanted.query = drill_down(std::move(wanted.query));
    wanted.facets.ranges = ranges();
    wanted.groups = groups();
    wanted.omits_total = options_.flag("total_rows") == false;
    if (wanted.groups && !wanted.bookmark.empty()) refuse("bookmark", "be left out of a search with `group_field`");

    parsed.include_fields = names("include_fields");
    parsed.highlight_fields = names("highlight_fields").value_or(Names());
    auto& style = parsed.highlight_style;
    style.pre_tag = string("highlight_pre_tag", kMaxTagBytes).value_or(style.pre_tag);
    style.post_tag = string("highlight_post_tag", kMaxTagBytes).value_or(style.post_tag);
    style.max_fragments = count("highlight_number", style.max_fragments, kMaxFragments);
    style.fragment_size = options_.count("highlight_size").value_or(style.fragment_size);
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
      for (const auto& each : strings_in(JsonView(json(name)), name, kStrings)) {
        order.push_back(is_nouveau_ && each == "relevance" ? SortField::relevance() : SortField::parse(each));
      }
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

  const Request& request_;
  const Options& options_;
  bool is_nouveau_;
  std::uint64_t max_hits_ = 0;
};

}  // namespace

search::SearchOptions parse_search_options(const Request& request, const Options& options, search::Dialect dialect,
                                           const search::Analyzers& analyzers, Budget& budget) {
  const SearchOptionsParser parser(request, options, dialect);
  auto parsed = parser.parse_common(analyzers, budget);
  dialect == search::Dialect::nouveau ? parser.add_nouveau(parsed) : parser.add_cloudant(parsed);
  return parsed;
}

}  // namespace sectional
