#include "query/aggregate/request.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/json/json_writer.hpp"
#include "query/aggregate/refusal.hpp"
#include "query/mango/index/json_index.hpp"

namespace sectional::aggregate {
namespace {

constexpr std::size_t kMostGroupFields = 16;
constexpr std::size_t kMostComputed = 64;

/// In the order of `Function`.
constexpr std::array<std::string_view, 7> kFunctionNames{"$count", "$sum",           "$avg",       "$min",
                                                         "$max",   "$countDistinct", "$percentile"};
/// The members that mean what they mean in a `_find`.
constexpr std::array<std::string_view, 8> kSharedMembers{"selector", "use_index", "allow_fallback",  "conflicts",
                                                         "update",   "stable",    "execution_stats", "stale"};

void allow_members(JsonView object, std::initializer_list<std::string_view> names) {
  for (const auto& member : object.members()) {
    const auto name = member.name.as_string();
    if (std::ranges::count(names, name) == 0) mango::reject_unknown_member(name, names);
  }
}

mango::FindRequest matches_of(JsonView body, const mango::FindScope& where, Budget& budget) {
  allow_members(
      body, {"selector", "unwind", "group_by", "compute", "time_zone", "sort", "skip", "limit", "use_index",
             "allow_fallback", "conflicts", "update", "stable", "stale", "execution_stats", "partition", "partitions"});
  const auto find = json_object([&](JsonWriter& json) {
    if (!body["selector"]) json.key("selector").raw("{}");
    for (const auto name : kSharedMembers) {
      if (const auto value = body[name]) json.member(name, value);
    }
  });
  return mango::FindRequest::parse(JsonView(find), where, budget);
}

class RequestParser {
 public:
  RequestParser(JsonView body, const mango::FindScope& where, Budget& budget)
      : body_(body), request_{matches_of(body, where, budget)} {
    if (request_.matches.is_by_partition) request_.cap = where.max_partition_rows;
  }

  Request parse() {
    check_time_zone(body_["time_zone"]);
    if (const auto unwind = body_["unwind"]) request_.unwind = add_field(unwind, "`unwind`");
    if (const auto list = body_["group_by"]) {
      require(list.is_array() && list.size() <= kMostGroupFields, "`group_by` must be an array of at most 16 fields",
              list);
      for (const auto item : list.elements()) add_group_field(item);
    }
    const auto compute = body_["compute"];
    require(compute ? compute.is_object() && compute.size() <= kMostComputed : !request_.group_by.empty(),
            R"(`compute` must be an object of at most 64 functions, such as {"n": {"$count": {}}})", compute);
    for (const auto& [name, call] : compute.members()) add_computed(name.as_string(), call);
    if (const auto sort = body_["sort"]) read_sort(sort);
    read_page();
    // The projection adds the same paths in the same order, and so gives them the same ids.
    request_.matches = request_.matches.for_fields(paths_);
    request_.matches.other_screen = body_.text();
    return std::move(request_);
  }

 private:
  mango::FieldId add_field(JsonView name, const std::string& owner) {
    require(name.is_string(), owner + " must name a field", name);
    const auto& path = paths_.emplace_back(mango::parse_field_path(name.as_string()));
    require(!path.front().starts_with('$') || name.as_string().starts_with('\\'),
            owner + " must name its field without a $", name);
    require(!mango::names_elements(path), owner + " must name a field without `[]`, since `unwind` gives the elements",
            name);
    return fields_.add(path);
  }

  void add_group_field(JsonView item) {
    allow_members(item, {"field", "bucket", "time_zone"});
    const auto name = item.is_object() ? item["field"] : item;
    auto& added =
        request_.group_by.emplace_back(Request::GroupField{name.string_or(""), add_field(name, "`group_by`")});
    check_time_zone(item["time_zone"]);
    if (const auto size = item["bucket"])
      added.bucket = Bucket::parse(size, (item["time_zone"] ? item : body_)["time_zone"]);
  }

  void add_computed(std::string name, JsonView call) {
    const auto owner = '`' + excerpt(name) + '`';
    require(call.is_object() && call.size() == 1, owner + R"( must be one function, such as {"$sum": "price"})", call);
    const auto [function_name, argument] = *call.members().begin();
    const auto* known = std::ranges::find(kFunctionNames, function_name.as_string());
    require(known != kFunctionNames.end(),
            owner + " must be one of $count, $sum, $avg, $min, $max, $countDistinct and $percentile", function_name);
    auto& added = request_.compute.emplace_back(
        Request::Computed{std::move(name), static_cast<Function>(known - kFunctionNames.begin())});
    if (added.function == Function::count) return require(argument.text() == "{}", "$count takes {}", argument);
    if (added.function != Function::percentile) return void(added.field = add_field(argument, owner));
    const auto percent = argument["percent"];
    require(argument.size() == 2 && percent.is_number() && percent.as_double() >= 0 && percent.as_double() <= 100,
            R"($percentile takes a field and a percent from 0 to 100, as in {"field": "ms", "percent": 95})", argument);
    added.percent = percent.as_double();
    added.field = add_field(argument["field"], owner);
  }

  void read_sort(JsonView list) {
    const auto sort = mango::SortSpec::parse(list);
    // A name that came twice would have its key kept twice for each group.
    require(std::set(sort.names.begin(), sort.names.end()).size() == sort.names.size(),
            "`sort` must name each value once", list);
    const auto& [group_by, compute] = std::tie(request_.group_by, request_.compute);
    for (const auto& name : sort.names) {
      const auto computed = std::ranges::find(compute, name, &Request::Computed::name);
      const auto grouped = std::ranges::find(group_by, name, &Request::GroupField::name);
      require(computed != compute.end() || grouped != group_by.end(),
              "`sort` must name what `compute` or `group_by` has", JsonView(json_string(name)));
      const auto place =
          computed != compute.end() ? std::ssize(group_by) + (computed - compute.begin()) : grouped - group_by.begin();
      request_.sort.push_back({static_cast<std::size_t>(place), sort.directions[request_.sort.size()]});
    }
  }

  void read_page() {
    if (const auto skip = body_["skip"]) request_.skip = mango::count_option(skip);
    if (const auto limit = body_["limit"]) request_.limit = mango::count_option(limit);
    if (!request_.cap || request_.limit <= request_.cap) return;
    throw Error::query_parse("Limit is too large, must not exceed " + std::to_string(*request_.cap))
        .because(ErrorCause::row_limit);
  }

  JsonView body_;
  Request request_;
  std::vector<mango::FieldPath> paths_;
  mango::FieldSet fields_;
};

}  // namespace

bool is_aggregation(JsonView body) {
  return body["compute"] || body["group_by"];
}

Request Request::parse(JsonView body, const mango::FindScope& where, Budget& budget) {
  return RequestParser(body, where, budget).parse();
}

}  // namespace sectional::aggregate
