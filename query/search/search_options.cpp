#include "query/search/search_options.hpp"

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"
#include "query/search/query_parser.hpp"

namespace sectional::search {
namespace {

constexpr std::uint64_t kDefaultHits = 25;
constexpr std::uint64_t kDefaultGroups = 10;
constexpr std::size_t kMaxSortFields = 32;
/// Of fields, ranges or values in one parameter.
constexpr std::size_t kMaxListed = 1024;
constexpr std::size_t kMaxTagBytes = 256;
constexpr std::uint64_t kMaxFragments = 1000;

/// One parameter, which may be absent.
class Parameter {
 public:
  Parameter(JsonView parameters, std::string_view name) : name_(name), value_(parameters[name]) {
    if (value_.is_null()) value_ = {};
  }

  explicit operator bool() const { return static_cast<bool>(value_); }
  JsonView json() const { return value_; }

  [[noreturn]] void refuse(const std::string& requirement) const {
    throw Error::query_parse("`" + std::string(name_) + "` must " + requirement + ", not " + excerpt(value_.text()));
  }

  std::string text(std::string_view absent, std::size_t max_bytes = std::string::npos) const {
    if (!value_) return std::string(absent);
    if (!value_.is_string()) refuse("be a string");
    auto text = value_.as_string();
    if (text.size() > max_bytes) refuse("have at most " + std::to_string(max_bytes) + " bytes");
    return text;
  }

  bool flag() const {
    if (value_ && !value_.is_bool()) refuse("be true or false");
    return value_.is_true();
  }

  std::uint64_t count(std::uint64_t absent, std::uint64_t max) const {
    if (!value_) return std::min(absent, max);
    const auto number =
        parse_integer<std::uint64_t>(value_.is_string() ? value_.as_string() : std::string(value_.text()));
    if (!number) refuse("be an integer of 0 or more");
    if (*number > max)
      throw Error::query_parse("Value for " + std::string(name_) + " is too large, must not exceed " +
                               std::to_string(max));
    return *number;
  }

  std::vector<std::string> strings() const {
    return value_ ? strings_in(value_, "be an array of strings") : std::vector<std::string>{};
  }

  /// `array` is part of this parameter.
  std::vector<std::string> strings_in(JsonView array, const std::string& requirement) const {
    if (!array.is_array()) refuse(requirement);
    std::vector<std::string> strings;
    for (const auto item : array.elements()) {
      if (!item.is_string()) refuse(requirement);
      strings.push_back(item.as_string());
      check_size(strings.size());
    }
    return strings;
  }

  void check_size(std::size_t size, std::size_t max = kMaxListed) const {
    if (size > max) refuse("list at most " + std::to_string(max) + " items");
  }

 private:
  std::string_view name_;
  JsonView value_;
};

std::set<std::string> set_of(const Parameter& parameter) {
  const auto strings = parameter.strings();
  return {strings.begin(), strings.end()};
}

SortOrder parse_order(const Parameter& sort) {
  SortOrder order;
  if (sort.json().is_string()) {
    if (!sort.json().equals("relevance")) order.push_back(SortField::parse(sort.json().as_string()));
  } else {
    for (const auto& text : sort.strings()) order.push_back(SortField::parse(text));
  }
  sort.check_size(order.size(), kMaxSortFields);
  if (order.empty()) order.push_back(SortField::relevance());
  return order;
}

std::vector<RangeCounts> parse_ranges(const Parameter& ranges) {
  constexpr auto kRequirement = R"(look like {"price": {"cheap": "[0 TO 100]"}})";
  if (ranges && !ranges.json().is_object()) ranges.refuse(kRequirement);
  std::vector<RangeCounts> fields;
  std::size_t listed = 0;
  for (const auto& field : ranges.json().members()) {
    if (!field.value.is_object()) ranges.refuse(kRequirement);
    fields.push_back({field.name.as_string()});
    ranges.check_size(fields.size());
    for (const auto& bucket : field.value.members()) {
      if (!bucket.value.is_string()) ranges.refuse(kRequirement);
      fields.back().ranges.push_back({bucket.name.as_string(), parse_number_range(bucket.value.as_string())});
      ranges.check_size(++listed);
    }
  }
  return fields;
}

Query drill_down(Query query, const Parameter& drilldown) {
  constexpr auto kRequirement = R"(be a field and its values, as in ["state", "old"], or an array of those)";
  if (!drilldown || drilldown.json().text() == "[]") return query;
  BooleanQuery all;
  all.must.push_back(std::move(query));
  std::size_t listed = 0;
  const auto add_dimension = [&](JsonView dimension) {
    const auto words = drilldown.strings_in(dimension, kRequirement);
    if (words.size() < 2 || words[0].size() > kMaxFieldNameBytes) drilldown.refuse(kRequirement);
    drilldown.check_size(listed += words.size() - 1);
    BooleanQuery any;
    for (std::size_t i = 1; i < words.size(); ++i) any.should.push_back({FacetQuery{words[0], words[i]}});
    all.must.push_back({std::move(any), 0});
  };
  if (drilldown.json().at(0).is_array()) {
    for (const auto dimension : drilldown.json().elements()) add_dimension(dimension);
  } else {
    add_dimension(drilldown.json());
  }
  return {std::move(all)};
}

std::optional<GroupRequest> parse_groups(JsonView parameters, std::uint64_t max_hits) {
  const Parameter field(parameters, "group_field");
  if (!field) return std::nullopt;
  if (Parameter(parameters, "bookmark")) throw Error::query_parse("A search with `group_field` takes no `bookmark`.");
  auto group_by = SortField::parse(field.text({}));
  if (!group_by.reads_values() || group_by.by == SortField::By::distance) field.refuse("name a field");
  return GroupRequest{std::move(group_by), parse_order({parameters, "group_sort"}),
                      Parameter(parameters, "group_limit").count(kDefaultGroups, max_hits)};
}

HighlightStyle parse_highlight_style(JsonView parameters) {
  HighlightStyle style;
  style.pre_tag = Parameter(parameters, "highlight_pre_tag").text(style.pre_tag, kMaxTagBytes);
  style.post_tag = Parameter(parameters, "highlight_post_tag").text(style.post_tag, kMaxTagBytes);
  style.max_fragments = Parameter(parameters, "highlight_number").count(style.max_fragments, kMaxFragments);
  style.fragment_size = Parameter(parameters, "highlight_size").count(style.fragment_size, 1U << 31);
  return style;
}

void refuse_global_parameters(JsonView parameters) {
  for (const auto* name : {"counts", "ranges", "drilldown", "group_field", "group_sort", "group_limit"}) {
    if (Parameter(parameters, name)) {
      throw Error::bad_request(std::string("`partition` and `") + name + "` are incompatible: use a global index.");
    }
  }
}

}  // namespace

SearchOptions SearchOptions::parse(JsonView parameters, const Analyzers& analyzers, SearchLimits limits,
                                   Budget& budget) {
  // Each parameter is looked up by a scan.
  budget.spend(parameters.text().size() / 32);
  if (limits.in_partition) refuse_global_parameters(parameters);
  const Parameter query(parameters, Parameter(parameters, "query") ? "query" : "q");
  if (!query) throw Error::query_parse("Query must include a 'q' or 'query' argument");
  const auto default_field = Parameter(parameters, "default_field").text("default", kMaxFieldNameBytes);

  SearchOptions options;
  auto& request = options.request;
  request.query = drill_down(parse_query(query.text({}), default_field, analyzers, budget), {parameters, "drilldown"});
  request.order = parse_order({parameters, "sort"});
  request.limit = Parameter(parameters, "limit").count(kDefaultHits, limits.max_hits);
  request.bookmark = Parameter(parameters, "bookmark").text({});
  for (const auto& field : set_of({parameters, "counts"})) request.facets.counts.push_back({field});
  request.facets.ranges = parse_ranges({parameters, "ranges"});
  request.groups = parse_groups(parameters, limits.max_hits);

  options.include_docs = Parameter(parameters, "include_docs").flag();
  if (const Parameter fields(parameters, "include_fields"); fields) options.include_fields = set_of(fields);
  options.highlight_fields = set_of({parameters, "highlight_fields"});
  options.highlight_style = parse_highlight_style(parameters);
  return options;
}

}  // namespace sectional::search
