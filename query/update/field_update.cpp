#include "query/update/field_update.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "base/json/json_writer.hpp"
#include "base/near_miss.hpp"
#include "base/text.hpp"
#include "query/update/values.hpp"

namespace sectional::update {
namespace {

/// In the order of `Operator`.
constexpr auto kOperatorNames = std::to_array<std::string_view>(
    {"$set", "$unset", "$inc", "$min", "$max", "$push", "$pull", "$addToSet", "$setOnInsert"});
constexpr auto kPushModifiers = std::to_array<std::string_view>({"$each", "$position", "$slice", "$sort"});

/// Orders values as `compare` does, and charges a budget.
struct ChargedOrder {
  Budget& budget;

  bool operator()(JsonView a, JsonView b) const {
    budget.spend_bytes(std::max(a.text().size(), b.text().size()));
    return compare(a, b) < 0;
  }
};

/// The value that an element is sorted by.
JsonView sort_value(JsonView element, const mango::FieldPath& path) {
  if (!path.empty() && !element.is_object()) return {};
  for (const auto& step : path) {
    const auto index = element.is_array() ? index_in(step) : std::nullopt;
    element = index ? element.at(*index) : element[step];
  }
  return element;
}

/// How many of `size` elements a count stands for, whatever its sign.
std::ptrdiff_t at_most(std::int64_t count, std::ptrdiff_t size) {
  return std::abs(std::clamp<std::int64_t>(count, -size, size));
}

}  // namespace

Operator operator_named(std::string_view name) {
  refuse_unknown("operator", name, kOperatorNames);
  return static_cast<Operator>(std::ranges::find(kOperatorNames, name) - kOperatorNames.begin());
}

FieldUpdate::FieldUpdate(Operator op, std::string path, JsonView operand) : op_(op), path_(std::move(path)) {
  if (op == Operator::inc && !operand.is_number()) refuse("takes a number, not " + type_of(operand) + ".");
  if (op == Operator::pull) {
    filter_ = parse_element_filter(operand);
  } else if (added_depth() > 0) {
    parse_modifiers(operand);
  } else if (op != Operator::unset) {
    values_.push_back(operand);
  }
}

void FieldUpdate::refuse(const std::string& fault) const {
  throw Error::bad_request(std::string(kOperatorNames.at(static_cast<std::size_t>(op_))) + " of `" + excerpt(path_) +
                           "` " + fault);
}

void FieldUpdate::parse_modifiers(JsonView operand) {
  const auto has = [&](std::string_view modifier) { return static_cast<bool>(operand[modifier]); };
  if (std::ranges::none_of(kPushModifiers, has)) return values_.push_back(operand);
  for (const auto& member : operand.members()) {
    refuse_unknown("modifier", member.name.as_string(),
                   std::span(kPushModifiers).first(op_ == Operator::push ? kPushModifiers.size() : 1));
  }
  if (!operand["$each"].is_array()) refuse("needs an array as $each.");
  for (const auto value : operand["$each"].elements()) values_.push_back(value);
  position_ = operand["$position"].as_integer();
  slice_ = operand["$slice"].as_integer();
  if (has("$position") && !position_) refuse("takes a whole number as $position.");
  if (has("$slice") && !slice_) refuse("takes a whole number as $slice.");
  if (has("$sort")) parse_sort(operand["$sort"]);
}

void FieldUpdate::parse_sort(JsonView sort) {
  const auto add_key = [this](mango::FieldPath path, JsonView direction) {
    if (direction.text() != "1" && direction.text() != "-1") refuse("takes as $sort 1, -1, or fields with one each.");
    sort_.push_back({std::move(path), direction.text() == "-1"});
  };
  if (sort.members().empty()) add_key({}, sort);
  for (const auto& [name, direction] : sort.members()) add_key(mango::parse_field_path(name.as_string()), direction);
}

bool FieldUpdate::creates(bool is_insert) const {
  return op_ == Operator::set_on_insert ? is_insert : op_ != Operator::unset && op_ != Operator::pull;
}

void FieldUpdate::apply(JsonView value, bool is_insert, std::string& out, Budget& budget) const {
  const auto choose = [&](bool takes_operand) { out += (takes_operand ? values_.front() : value).text(); };
  switch (op_) {
    case Operator::unset:
      return;
    case Operator::set:
    case Operator::set_on_insert:
      return choose(creates(is_insert));
    case Operator::min:
      return choose(!value || compare(values_.front(), value) < 0);
    case Operator::max:
      return choose(!value || compare(values_.front(), value) > 0);
    case Operator::inc:
      return value ? increment(value, out) : choose(true);
    case Operator::push:
    case Operator::pull:
    case Operator::add_to_set:
      break;
  }
  if (!value && op_ == Operator::pull) return;
  if (value && !value.is_array()) refuse("needs an array there, and found " + type_of(value) + ".");
  Elements elements;
  for (const auto element : value.elements()) {
    if (!filter_ || !filter_(element, budget)) elements.push_back(element);
  }
  if (op_ == Operator::push) push(elements, budget);
  if (op_ == Operator::add_to_set) add_to_set(elements, budget);
  JsonWriter(out).array_of(elements);
}

void FieldUpdate::increment(JsonView value, std::string& out) const {
  if (!value.is_number()) refuse("needs a number there, and found " + type_of(value) + ".");
  const auto sum = values_.front().as_double() == 0 ? std::string(value.text()) : add(value, values_.front());
  if (!sum) refuse("would overflow. Integers have at most 64 bits.");
  out += *sum;
}

void FieldUpdate::push(Elements& elements, Budget& budget) const {
  const auto offset = at_most(position_.value_or(INT64_MAX), std::ssize(elements));
  const auto place = position_.value_or(0) < 0 ? elements.end() - offset : elements.begin() + offset;
  elements.insert(place, values_.begin(), values_.end());
  if (!sort_.empty()) sort(elements, budget);
  if (!slice_) return;
  const auto kept = at_most(*slice_, std::ssize(elements));
  *slice_ < 0 ? elements.erase(elements.begin(), elements.end() - kept)
              : elements.erase(elements.begin() + kept, elements.end());
}

void FieldUpdate::sort(Elements& elements, Budget& budget) const {
  std::ranges::stable_sort(elements, [&](JsonView a, JsonView b) {
    for (const auto& [path, is_descending] : sort_) {
      budget.spend_bytes(a.text().size() + b.text().size());
      const auto order = compare(sort_value(a, path), sort_value(b, path));
      if (order != 0) return is_descending ? order > 0 : order < 0;
    }
    return false;
  });
}

void FieldUpdate::add_to_set(Elements& elements, Budget& budget) const {
  std::set<JsonView, ChargedOrder> absent(values_.begin(), values_.end(), ChargedOrder{budget});
  for (auto element = elements.begin(); element != elements.end() && !absent.empty(); ++element) absent.erase(*element);
  for (const auto value : values_) {
    if (absent.erase(value) > 0) elements.push_back(value);
  }
}

}  // namespace sectional::update
