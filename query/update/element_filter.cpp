#include "query/update/element_filter.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "base/error.hpp"
#include "base/near_miss.hpp"
#include "base/text.hpp"
#include "query/mango/selector/field_set.hpp"
#include "query/mango/selector/regex.hpp"
#include "query/update/values.hpp"

namespace sectional::update {
namespace {

using Filters = std::vector<ElementFilter>;
using Steps = std::span<const std::string>;

constexpr auto kFieldOperators =
    std::to_array<std::string_view>({"$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin", "$exists", "$regex",
                                     "$size", "$all", "$elemMatch", "$not"});
constexpr auto kLogicalOperators = std::to_array<std::string_view>({"$and", "$or", "$nor"});

ElementFilter parse_field_conditions(const mango::FieldPath& path, JsonView conditions);
ElementFilter parse_object_conditions(JsonView conditions);

void require_operand(bool holds, std::string_view name, std::string_view expected) {
  if (!holds) throw Error::bad_request("In $pull, " + std::string(name) + " takes " + std::string(expected) + ".");
}

/// Whether an operand is an object of operators that test one value, such as `{"$gt": 1}`.
bool has_field_operators(JsonView operand) {
  if (operand.members().empty()) return false;
  const auto name = operand.members().begin()->name.as_string();
  return name.starts_with('$') && std::ranges::count(kLogicalOperators, name) == 0;
}

ElementFilter opposite_of(ElementFilter filter) {
  return [filter = std::move(filter)](JsonView value, Budget& budget) { return !filter(value, budget); };
}

ElementFilter conjunction_of(Filters filters) {
  return [filters = std::move(filters)](JsonView value, Budget& budget) {
    return std::ranges::all_of(filters, [&](const ElementFilter& filter) { return filter(value, budget); });
  };
}

ElementFilter disjunction_of(Filters filters) {
  return [filters = std::move(filters)](JsonView value, Budget& budget) {
    return std::ranges::any_of(filters, [&](const ElementFilter& filter) { return filter(value, budget); });
  };
}

ElementFilter on_any_element(ElementFilter filter) {
  return [filter = std::move(filter)](JsonView value, Budget& budget) {
    for (const auto element : value.elements()) {
      if (filter(element, budget)) return true;
    }
    return false;
  };
}

/// Whether any value at the path passes. A path leads through an array to each object in it, or by an index.
bool holds_at(JsonView value, Steps path, const ElementFilter& test, Budget& budget) {
  budget.spend_bytes(value.text().size());
  if (path.empty()) return test(value, budget);
  if (!value.is_array()) return holds_at(value[path.front()], path.subspan(1), test, budget);
  const auto index = index_in(path.front());
  for (std::size_t place = 0; const auto element : value.elements()) {
    if (element.is_object() && holds_at(element, path, test, budget)) return true;
    if (place++ == index && holds_at(element, path.subspan(1), test, budget)) return true;
  }
  return false;
}

ElementFilter at_path(mango::FieldPath path, ElementFilter test) {
  return [path = std::move(path), test = std::move(test)](JsonView value, Budget& budget) {
    return holds_at(value, path, test, budget);
  };
}

/// An array passes most tests if it does itself, or one of its elements does.
ElementFilter at_path_or_within(const mango::FieldPath& path, const ElementFilter& test) {
  return at_path(path, disjunction_of({test, on_any_element(test)}));
}

template <class Holds>
ElementFilter comparing_with(JsonView operand, Holds holds) {
  return [operand, holds](JsonView value, Budget& budget) {
    budget.spend();
    return are_comparable(value, operand) && holds(compare(value, operand), 0);
  };
}

ElementFilter among(JsonView list) {
  const auto is_less = [](JsonView a, JsonView b) { return compare(a, b) < 0; };
  const auto values = std::make_shared<std::vector<JsonView>>();
  for (const auto value : list.elements()) values->push_back(value);
  std::ranges::sort(*values, is_less);
  return [values, is_less](JsonView value, Budget& budget) {
    budget.spend();
    return std::ranges::binary_search(*values, value, is_less);
  };
}

ElementFilter matching_pattern(JsonView pattern) {
  require_operand(pattern.is_string(), "$regex", "a string");
  return [regex = mango::Regex("(*UTF)" + pattern.as_string())](JsonView value, Budget& budget) {
    std::string scratch;
    return value.is_string() && regex.search(value.as_string(scratch), budget);
  };
}

ElementFilter parse_element_match(JsonView conditions) {
  if (has_field_operators(conditions)) return parse_field_conditions({}, conditions);
  return [matches = parse_object_conditions(conditions)](JsonView element, Budget& budget) {
    return element.is_object() && matches(element, budget);
  };
}

ElementFilter parse_field_operator(const mango::FieldPath& path, const std::string& name, JsonView operand) {
  refuse_unknown("condition of $pull", name, kFieldOperators);
  if (name == "$eq") return at_path_or_within(path, comparing_with(operand, std::equal_to()));
  if (name == "$gt") return at_path_or_within(path, comparing_with(operand, std::greater()));
  if (name == "$gte") return at_path_or_within(path, comparing_with(operand, std::greater_equal()));
  if (name == "$lt") return at_path_or_within(path, comparing_with(operand, std::less()));
  if (name == "$lte") return at_path_or_within(path, comparing_with(operand, std::less_equal()));
  if (name == "$ne") return opposite_of(parse_field_operator(path, "$eq", operand));
  if (name == "$regex") return at_path_or_within(path, matching_pattern(operand));
  if (name == "$exists") {
    require_operand(operand.is_bool(), name, "true or false");
    auto exists = at_path(path, [](JsonView value, Budget&) { return static_cast<bool>(value); });
    return operand.is_true() ? exists : opposite_of(exists);
  }
  if (name == "$size") {
    require_operand(operand.as_integer() >= 0, name, "a whole number, 0 or more");
    return at_path(path, [size = static_cast<std::size_t>(*operand.as_integer())](JsonView value, Budget&) {
      return value.is_array() && value.size() == size;
    });
  }
  if (name == "$not") {
    require_operand(has_field_operators(operand), name, "an object of operators");
    return opposite_of(parse_field_conditions(path, operand));
  }
  if (name == "$elemMatch") {
    require_operand(operand.is_object(), name, "an object");
    return at_path(path, on_any_element(parse_element_match(operand)));
  }
  require_operand(operand.is_array(), name, "an array");
  if (name == "$in") return at_path_or_within(path, among(operand));
  if (name == "$nin") return opposite_of(at_path_or_within(path, among(operand)));
  Filters each;
  for (const auto value : operand.elements()) each.push_back(parse_field_operator(path, "$eq", value));
  return each.empty() ? disjunction_of({}) : conjunction_of(std::move(each));
}

ElementFilter parse_field_conditions(const mango::FieldPath& path, JsonView conditions) {
  if (!has_field_operators(conditions)) return parse_field_operator(path, "$eq", conditions);
  Filters all;
  for (const auto& [name, operand] : conditions.members())
    all.push_back(parse_field_operator(path, name.as_string(), operand));
  return conjunction_of(std::move(all));
}

ElementFilter parse_logical_operator(const std::string& name, JsonView operand) {
  refuse_unknown("condition of $pull", name, kLogicalOperators);
  constexpr std::string_view kExpected = "an array of one or more objects";
  require_operand(!operand.elements().empty(), name, kExpected);
  Filters branches;
  for (const auto branch : operand.elements()) {
    require_operand(branch.is_object(), name, kExpected);
    branches.push_back(parse_object_conditions(branch));
  }
  if (name == "$and") return conjunction_of(std::move(branches));
  return name == "$or" ? disjunction_of(std::move(branches)) : opposite_of(disjunction_of(std::move(branches)));
}

ElementFilter parse_object_conditions(JsonView conditions) {
  Filters all;
  for (const auto& member : conditions.members()) {
    const auto name = member.name.as_string();
    all.push_back(name.starts_with('$') ? parse_logical_operator(name, member.value)
                                        : parse_field_conditions(mango::parse_field_path(name), member.value));
  }
  return conjunction_of(std::move(all));
}

}  // namespace

ElementFilter parse_element_filter(JsonView operand) {
  return operand.is_object() ? parse_element_match(operand) : comparing_with(operand, std::equal_to());
}

}  // namespace sectional::update
