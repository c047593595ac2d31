#include "cli/records/csv_column.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/common/console.hpp"

namespace sectional {
namespace {

/// A double holds every whole number of this many digits.
constexpr std::size_t kExactDigits = 15;

std::string_view take_digits(std::string_view& text) {
  const auto* end = std::ranges::find_if(text, [](char next) { return next < '0' || next > '9'; });
  const std::string_view digits(text.begin(), end);
  text.remove_prefix(digits.size());
  return digits;
}

/// Respells a cell that has the form of a number as a JSON number.
std::string json_number(std::string_view cell) {
  std::string number(cell);
  std::ranges::replace(number, ',', '.');
  if (const std::size_t first = number.starts_with('-') ? 1 : 0; number[first] == '.') number.insert(first, "0");
  return number;
}

bool is_double(const std::string& text) {
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && stop == text.data() + text.size();
}

/// Whether a cell is like `1,200.5`, `1.200.000` or `1 200,5`.
bool has_thousands_marks(std::string_view cell) {
  auto rest = cell.substr(cell.starts_with('-') ? 1 : 0);
  if (const auto first = take_digits(rest); first.empty() || first.size() > 3 || first[0] == '0') return false;
  for (const std::string_view mark : {",", ".", "'", " ", "\u00a0", "\u202f"}) {
    if (!rest.starts_with(mark)) continue;
    while (rest.starts_with(mark)) {
      rest.remove_prefix(mark.size());
      if (take_digits(rest).size() != 3) return false;
    }
    if (!rest.starts_with('.') && !rest.starts_with(',')) return rest.empty();
    rest.remove_prefix(1);
    return !take_digits(rest).empty() && rest.empty();
  }
  return false;
}

}  // namespace

CellKind cell_kind(std::string_view cell) {
  using enum CellKind;
  cell = trim(cell);
  auto rest = cell.substr(cell.starts_with('-') ? 1 : 0);
  const auto units = take_digits(rest);
  const char mark = rest.starts_with('.') || rest.starts_with(',') ? rest.front() : '\0';
  if (units.empty() && mark == '\0') {
    return cell.size() <= 5 && (lower_case(cell) == "true" || lower_case(cell) == "false") ? boolean : text;
  }
  if (mark != '\0') rest.remove_prefix(1);
  const auto fraction = take_digits(rest);
  if (mark != '\0' && fraction.empty()) return text;
  // What is left can only be an exponent.
  if (!rest.empty() && ((rest[0] != 'e' && rest[0] != 'E') || !is_double(json_number(cell)))) return text;
  if ((units.size() > 1 && units[0] == '0') || units.size() > kExactDigits) return code;
  if (mark == '\0' && rest.empty()) return whole;
  if (rest.empty() && fraction.size() == 3 && !units.empty() && units.size() <= 3 && units != "0") {
    return mark == ',' ? comma_or_thousands : point_or_thousands;
  }
  return mark == ',' ? comma : point;
}

void CsvColumn::observe(Line line, std::string_view cell) {
  if (trim(cell).empty()) return;
  const auto kind = cell_kind(cell);
  auto& of_kind = seen_[static_cast<std::size_t>(kind)];
  if (of_kind.count++ == 0) of_kind = {1, line, in_quotes(cell)};
  ++cells_;
  if (is_number(kind)) ++numbers_;
  if (kind == CellKind::text && has_thousands_marks(trim(cell))) ++marked_numbers_;
}

std::optional<Line> CsvColumn::first_decimal_comma() const {
  using enum CellKind;
  if (numbers_ < cells_ || !has(comma) || has(point) || has(point_or_thousands)) return std::nullopt;
  return seen(comma).first_line;
}

std::optional<CsvColumn::TypeWarning> CsvColumn::settle(bool may_point_group_thousands) {
  using enum CellKind;
  type_ = seen(boolean).count == cells_ ? Type::boolean : Type::text;
  if (has(code) || (numbers_ + marked_numbers_) * 2 < cells_) return std::nullopt;
  if (numbers_ < cells_) return doubt(has(text) ? text : boolean, "is not a plain number");
  if ((has(comma) || has(comma_or_thousands)) && (has(point) || has(point_or_thousands))) {
    return doubt(has(comma) ? comma : comma_or_thousands, "has a comma where other numbers have a point");
  }
  if (has(comma_or_thousands) && !has(comma)) return doubt(comma_or_thousands, "may be a fraction or thousands");
  if (has(point_or_thousands) && !has(point) && may_point_group_thousands) {
    return doubt(point_or_thousands, "may be a fraction or thousands");
  }
  type_ = Type::number;
  return std::nullopt;
}

CsvColumn::TypeWarning CsvColumn::doubt(CellKind kind, std::string_view why) const {
  return {seen(kind).first_line,
          fmt::format("{} {}, so the column {} is read as text.", seen(kind).first_cell, why, in_quotes(name_))};
}

void CsvColumn::put(JsonWriter& json, std::string_view cell) const {
  const auto value = trim(cell);
  if (value.empty()) return;
  json.key(name_);
  switch (type_) {
    case Type::boolean:
      json.value(value[0] == 't' || value[0] == 'T');
      break;
    case Type::number:
      json.raw(json_number(value));
      break;
    case Type::text:
      json.value(cell);
      break;
  }
}

}  // namespace sectional
