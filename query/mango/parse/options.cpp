#include "query/mango/parse/options.hpp"

#include <algorithm>

#include "base/near_miss.hpp"
#include "base/text.hpp"
#include "model/ids.hpp"

namespace sectional::mango {

JsonView required_member(JsonView body, std::string_view name) {
  if (!body.is_object()) throw Error::bad_request("Request body must be a JSON object");
  const auto value = body[name];
  if (!value) throw Error::invalid("missing_required_key", "Missing required key: " + std::string(name));
  return value;
}

void reject_unknown_member(std::string_view name, std::initializer_list<std::string_view> known) {
  if (name == "w" || name == "r" || name == "n") return;
  const auto meant = near_miss(name, {known.begin(), known.end()});
  throw Error::invalid("invalid_key", "Invalid key " + excerpt(name) + " for this request." +
                                          (meant ? " Did you mean `" + std::string(*meant) + "`?" : ""));
}

bool boolean_option(JsonView value) {
  if (!value.is_bool()) throw Error::invalid("invalid_boolean", "Invalid boolean value: " + excerpt(value.text()));
  return value.is_true();
}

std::uint64_t count_option(JsonView value) {
  const auto count = value.as_integer().value_or(-1);
  if (count >= 0) return static_cast<std::uint64_t>(count);
  throw Error::invalid("invalid_non_neg_integer",
                       excerpt(value.text()) + " is not an integer greater than or equal to zero");
}

std::string string_option(JsonView value) {
  if (!value.is_string()) throw Error::invalid("invalid_string", "Invalid string: " + excerpt(value.text()));
  return value.as_string();
}

std::string design_id_of(std::string_view name) {
  return std::string(is_design_id(name) ? "" : kDesignPrefix).append(name);
}

bool SortSpec::is_mixed() const {
  return std::ranges::adjacent_find(directions, std::not_equal_to()) != directions.end();
}

void SortSpec::require_one_direction() const {
  if (!is_mixed()) return;
  throw Error::invalid("unsupported_mixed_sort", "Sorts currently only support a single direction for all fields.");
}

SortSpec SortSpec::parse(JsonView list) {
  constexpr std::size_t kMaxFields = 256;
  if (!list.is_array()) {
    throw Error::invalid("invalid_sort_json", "Sort must be an array of sort specs, not: " + excerpt(list.text()));
  }
  SortSpec sort;
  for (const auto item : list.elements()) {
    const auto [name, order] =
        item.is_object() && item.size() == 1 ? *item.members().begin() : JsonMember{item, JsonView(R"("asc")")};
    if (!name.is_string() || name.equals("") || !(order.equals("asc") || order.equals("desc"))) {
      throw Error::invalid("invalid_sort_field", "Invalid sort field: " + excerpt(item.text()));
    }
    const auto direction = order.equals("asc") ? Direction::ascending : Direction::descending;
    if (sort.names.size() == kMaxFields) {
      throw Error::invalid("invalid_sort_json",
                           "A sort or an index has at most " + std::to_string(kMaxFields) + " fields.");
    }
    sort.directions.push_back(direction);
    sort.names.push_back(name.as_string());
  }
  return sort;
}

}  // namespace sectional::mango
