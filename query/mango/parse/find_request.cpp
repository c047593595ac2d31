#include "query/mango/parse/find_request.hpp"

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"

namespace sectional::mango {
namespace {

/// How many rows a reader of all matches fetches together.
constexpr std::uint64_t kRowsAtOnce = 1000;

/// Reads `"ddoc"`, `"ddoc/name"`, `["ddoc"]` or `["ddoc", "name"]`.
std::optional<IndexChoice> read_index_choice(JsonView json) {
  if (json.is_null() || json.text() == "[]") return std::nullopt;
  if (json.is_string()) {
    const auto path = design_id_of(json.as_string());
    const auto slash = path.find('/', kDesignPrefix.size());
    if (slash == std::string::npos) return IndexChoice{path};
    return IndexChoice{path.substr(0, slash), path.substr(slash + 1)};
  }
  const auto name = json.at(1);
  if (!json.at(0).is_string() || (name && !name.is_string()) || json.at(2)) {
    throw Error::invalid("invalid_index_name", "Invalid index name: " + excerpt(json.text()));
  }
  return IndexChoice{design_id_of(json.at(0).as_string()), name ? std::optional(name.as_string()) : std::nullopt};
}

std::uint64_t read_quorum(JsonView json) {
  if (json.as_integer().value_or(0) > 0) return count_option(json);
  throw Error::invalid("invalid_pos_integer", excerpt(json.text()) + " is not an integer greater than zero");
}

bool read_stale(JsonView json) {
  if (json.is_false() || json.equals("ok")) return !json.is_false();
  throw Error::invalid("invalid_ok_or_false_value", R"(`stale` must be "ok" or false, not: )" + excerpt(json.text()));
}

void read_member(FindRequest& request, std::string_view name, JsonView value, Budget& budget) {
  if (name == "limit") {
    request.limit = count_option(value);
  } else if (name == "skip") {
    request.skip = count_option(value);
  } else if (name == "sort") {
    request.sort = SortSpec::parse(value);
  } else if (name == "fields") {
    request.projection = Projection::parse(value, budget);
    request.field_names = value.strings();
  } else if (name == "bookmark") {
    // "nil" is the bookmark of an answer without documents, and clients may send it back.
    if (!value.is_null() && !value.equals("") && !value.equals("nil")) request.bookmark = Bookmark::decode(value);
  } else if (name == "use_index") {
    request.use_index = read_index_choice(value);
  } else if (name == "allow_fallback") {
    request.allow_fallback = boolean_option(value);
  } else if (name == "conflicts") {
    request.conflicts = boolean_option(value);
  } else if (name == "count") {
    request.count = boolean_option(value);
  } else if (name == "execution_stats") {
    request.execution_stats = boolean_option(value);
  } else if (name == "update") {
    request.update &=
        value.equals("true") || (!value.equals("false") && !value.equals("lazy") && boolean_option(value));
  } else if (name == "stable") {
    request.stable |= boolean_option(value);
  } else if (name == "stale") {
    const bool stale = read_stale(value);
    request.update &= !stale;
    request.stable |= stale;
  } else if (name == "r") {
    request.quorum = read_quorum(value);
  } else if (name != "selector" && name != "partition" && name != "partitions") {
    reject_unknown_member(
        name, {"selector", "limit", "skip", "sort", "fields", "bookmark", "use_index", "allow_fallback", "conflicts",
               "execution_stats", "update", "stable", "stale", "partition", "partitions", "count"});
  }
}

std::string screen_of(const FindRequest& request) {
  return json_object([&](JsonWriter& json) {
    json.member("selector", JsonView(request.selector.json())).member("conflicts", request.conflicts);
    json.key("fields").array_of(request.field_names);
  });
}

}  // namespace

Scope scope_of(JsonView body, const Scope& in_url, bool partitioned_database) {
  const auto named = body["partition"];
  if (!named || named.equals("")) return in_url;
  if (!partitioned_database) throw Error::bad_request("partition specified on non-partitioned db");
  auto key = PartitionKey::parse(string_option(named));
  if (in_url && in_url != key) throw Error::bad_request("The `partition` in the body differs from the one in the URL.");
  return key;
}

FindRequest FindRequest::for_fields(const std::vector<FieldPath>& fields) const {
  auto request = *this;
  request.bookmark.reset();
  request.skip = 0;
  request.limit = kRowsAtOnce;
  request.projection.emplace();
  request.field_names.clear();
  for (const auto& field : fields) {
    request.projection->add(field);
    request.field_names.push_back(field_name(field));
  }
  // No fields would mean whole documents.
  if (fields.empty()) request.field_names.emplace_back("_id");
  request.screen = screen_of(request);
  return request;
}

FindRequest FindRequest::parse(JsonView body, const FindScope& where, Budget& budget) {
  FindRequest request{Selector::parse_query(required_member(body, "selector"), budget), where.partition,
                      where.partitioned_database, where.partition || where.is_listed};
  std::string scratch;
  for (const auto& member : body.members()) read_member(request, member.name.as_string(scratch), member.value, budget);
  // A request that only counts needs no field, so that any index with the selector's fields covers it.
  if (request.count && request.limit == 0) request.projection.emplace();
  request.screen = screen_of(request);
  if (!request.is_by_partition) request.sort.require_one_direction();
  for (const auto& name : request.sort.names) request.sort_fields.push_back(parse_field_path(name));

  if (request.is_by_partition && request.limit > where.max_partition_rows) {
    if (body["limit"]) {
      throw Error::query_parse("Limit is too large, must not exceed " + std::to_string(where.max_partition_rows))
          .because(ErrorCause::row_limit);
    }
    request.limit = where.max_partition_rows;
    request.limit_is_cap = true;
  }
  return request;
}

}  // namespace sectional::mango
