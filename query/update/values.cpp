#include "query/update/values.hpp"

#include <array>
#include <cmath>

#include "base/json/compare_lists.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "model/collation.hpp"

namespace sectional::update {
namespace {

int rank_of(JsonView value) {
  // In the order of `JsonType`.
  constexpr std::array kRanks{0, 0, 5, 1, 2, 4, 3};
  return kRanks.at(static_cast<std::size_t>(value.type()));
}

int compare_strings(JsonView a, JsonView b) {
  std::string scratch_a;
  std::string scratch_b;
  return a.as_string(scratch_a).compare(b.as_string(scratch_b));
}

int compare_items(const JsonView& a, const JsonView& b) {
  return compare(a, b);
}

int compare_items(const JsonMember& a, const JsonMember& b) {
  if (const auto by_type = rank_of(a.value) - rank_of(b.value); by_type != 0) return by_type;
  const auto by_name = compare_strings(a.name, b.name);
  return by_name != 0 ? by_name : compare(a.value, b.value);
}

bool is_written_as_integer(JsonView number) {
  return number.text().find_first_of(".eE") == std::string_view::npos;
}

}  // namespace

bool are_comparable(JsonView a, JsonView b) {
  return rank_of(a) == rank_of(b);
}

int compare(JsonView a, JsonView b) {
  if (!are_comparable(a, b)) return rank_of(a) - rank_of(b);
  if (a.is_string()) return compare_strings(a, b);
  if (a.is_array()) return compare_lists(a.elements(), b.elements(), compare_items);
  if (a.is_object()) return compare_lists(a.members(), b.members(), compare_items);
  return a.is_number() || a.is_bool() ? collate(a, b) : 0;
}

std::optional<std::string> add(JsonView a, JsonView b) {
  if (is_written_as_integer(a) && is_written_as_integer(b)) {
    const auto x = a.as_integer();
    const auto y = b.as_integer();
    std::int64_t sum = 0;
    if (!x || !y || __builtin_add_overflow(*x, *y, &sum)) return std::nullopt;
    return std::to_string(sum);
  }
  const auto sum = a.as_double() + b.as_double();
  if (!std::isfinite(sum)) return std::nullopt;
  std::string text;
  JsonWriter(text).value(sum);
  return text;
}

std::optional<std::size_t> index_in(std::string_view step) {
  return step.size() > 1 && step.starts_with('0') ? std::nullopt : parse_integer<std::size_t>(step);
}

std::string type_of(JsonView value) {
  constexpr std::array kNames{"missing", "null", "a boolean", "a number", "a string", "an array", "an object"};
  return kNames.at(static_cast<std::size_t>(value.type()));
}

}  // namespace sectional::update
