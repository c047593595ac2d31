#include "query/mango/selector/condition.hpp"

#include <algorithm>
#include <array>

#include "model/collation.hpp"

namespace sectional::mango {
namespace {

std::string_view type_name(JsonType type) {
  constexpr std::array<std::string_view, 7> kNames{"", "null", "boolean", "number", "string", "array", "object"};
  return kNames.at(static_cast<std::size_t>(type));
}

/// The index of `value` in `condition.values`, if it is there.
std::optional<std::size_t> place_of(const Condition& condition, JsonView value, Budget& budget) {
  budget.spend();
  const auto& values = condition.values;
  const auto found =
      std::ranges::lower_bound(values, value, [&](JsonView a, JsonView b) { return condition.compare(a, b) < 0; });
  if (found == values.end() || condition.compare(*found, value) != 0) return std::nullopt;
  return found - values.begin();
}

/// Evaluates `$in`. An array is in the list if one of its elements is.
bool is_listed(const Condition& condition, JsonView value, Budget& budget) {
  const auto is_in_list = [&](JsonView one) { return place_of(condition, one, budget).has_value(); };
  return value.is_array() ? std::ranges::any_of(value.elements(), is_in_list) : is_in_list(value);
}

/// Evaluates `$all`. As in CouchDB, a list whose only element is an array also matches that array itself.
bool has_all(const Condition& condition, JsonView value, Budget& budget) {
  const auto& wanted = condition.values;
  if (!value.is_array() || wanted.empty()) return false;
  if (wanted.size() == 1 && collate(wanted.front(), value) == 0) return true;
  std::vector<std::size_t> found;
  for (const auto element : value.elements()) {
    if (const auto place = place_of(condition, element, budget)) found.push_back(*place);
  }
  std::ranges::sort(found);
  return found.size() - std::ranges::unique(found).size() == wanted.size();
}

bool has_remainder(JsonView value, JsonView argument) {
  const auto number = value.as_integer();
  const auto divisor = *argument.at(0).as_integer();
  // The least integer divided by -1 overflows.
  return number && (divisor == -1 ? 0 : *number % divisor) == argument.at(1).as_integer();
}

}  // namespace

std::string_view operator_name(Operator op) {
  constexpr std::array<std::string_view, 22> kNames{
      "$and",        "$or",  "$nor",       "$eq",       "$ne",          "$lt",   "$lte", "$gt",
      "$gte",        "$in",  "$nin",       "$exists",   "$type",        "$size", "$mod", "$regex",
      "$beginsWith", "$all", "$elemMatch", "$allMatch", "$keyMapMatch", "$text"};
  return kNames.at(static_cast<std::size_t>(op));
}

int Condition::compare(JsonView a, JsonView b) const {
  if (!by_bytes || (!a.is_string() && !b.is_string())) return collate(a, b);
  if (a.is_string() != b.is_string()) return a.is_string() ? 1 : -1;
  std::string scratch_a;
  std::string scratch_b;
  return a.as_string(scratch_a).compare(b.as_string(scratch_b));
}

Conjunction conjuncts_of(const Condition& condition) {
  if (condition.op != Operator::all_of) return {&condition};
  Conjunction conjuncts;
  conjuncts.reserve(condition.children.size());
  for (const auto& child : condition.children) conjuncts.push_back(&child);
  return conjuncts;
}

bool Matcher::matches(JsonView value) {
  clear();
  load(kRootField, value);
  return holds(predicate_.root);
}

void Matcher::clear() {
  budget_.spend_bytes(values_.size() * sizeof(JsonView));
  std::ranges::fill(values_, JsonView());
}

void Matcher::load(FieldId field, JsonView value) {
  budget_.spend(value.text().size() / 512);
  predicate_.fields.resolve(field, value, values_);
}

bool Matcher::holds(const Condition& condition) {
  const auto child_holds = [this](const Condition& child) { return holds(child); };
  switch (condition.op) {
    case Operator::all_of:
      return std::ranges::all_of(condition.children, child_holds);
    case Operator::any_of:
      return condition.children.empty() || any_holds(condition);
    case Operator::none_of:
      return std::ranges::none_of(condition.children, child_holds);
    case Operator::text:
      return text_matcher_->holds(condition) != condition.negated;
    default:
      break;
  }
  const auto value = values_[condition.field];
  budget_.spend_bytes(value.text().size());
  if (!value) return condition.op == Operator::exists && condition.argument.is_false() && is_absent(condition.field);
  return passes(condition, value) != condition.negated;
}

bool Matcher::any_holds(const Condition& any) {
  const auto& keys = any.values;
  if (const auto value = values_[any.field]; value && !keys.empty()) {
    budget_.spend_bytes(value.text().size());
    const auto equal =
        std::ranges::equal_range(keys, value, [&](JsonView a, JsonView b) { return any.compare(a, b) < 0; });
    for (auto key = equal.begin(); key != equal.end(); ++key) {
      if (holds(any.children[static_cast<std::size_t>(key - keys.begin())])) return true;
    }
  }
  const auto others = std::span(any.children).subspan(keys.size());
  return std::ranges::any_of(others, [this](const Condition& branch) { return holds(branch); });
}

/// Whether a field without a value satisfies `$exists: false`. As in CouchDB, a path that runs into a scalar, or off
/// the end of an array, neither exists nor is absent.
bool Matcher::is_absent(FieldId field) const {
  while (field != kRootField && !values_[field]) field = predicate_.fields[field].parent;
  return values_[field].is_object();
}

bool Matcher::passes(const Condition& condition, JsonView value) {
  const auto argument = condition.argument;
  std::string scratch;
  switch (condition.op) {
    case Operator::eq:
      return condition.compare(value, argument) == 0;
    case Operator::ne:
      return condition.compare(value, argument) != 0;
    case Operator::lt:
      return condition.compare(value, argument) < 0;
    case Operator::lte:
      return condition.compare(value, argument) <= 0;
    case Operator::gt:
      return condition.compare(value, argument) > 0;
    case Operator::gte:
      return condition.compare(value, argument) >= 0;
    case Operator::in:
      return is_listed(condition, value, budget_);
    case Operator::nin:
      return !is_listed(condition, value, budget_);
    case Operator::exists:
      return argument.is_true();
    case Operator::type:
      return argument.equals(type_name(value.type()));
    case Operator::size:
      return value.is_array() && static_cast<std::int64_t>(value.size()) == argument.as_integer();
    case Operator::mod:
      return has_remainder(value, argument);
    case Operator::regex:
      return value.is_string() && condition.regex->search(value.as_string(scratch), budget_);
    case Operator::begins_with: {
      std::string prefix;
      return value.is_string() && value.as_string(scratch).starts_with(argument.as_string(prefix));
    }
    case Operator::all:
      return has_all(condition, value, budget_);
    default:
      return passes_each(condition, value);
  }
}

bool Matcher::passes_each(const Condition& condition, JsonView value) {
  Matcher inner(*condition.inner, budget_);
  const auto inner_matches = [&](JsonView item) { return inner.matches(item); };
  if (condition.op == Operator::key_map_match)
    return std::ranges::any_of(value.members(), inner_matches, &JsonMember::name);
  if (condition.op == Operator::elem_match) return std::ranges::any_of(value.elements(), inner_matches);
  return !value.elements().empty() && std::ranges::all_of(value.elements(), inner_matches);
}

}  // namespace sectional::mango
