#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json/json_writer.hpp"
#include "cli/records/input_file.hpp"

namespace sectional {

/// What a cell could be, without regard to the rest of its column.
enum class CellKind {
  boolean,
  whole,
  /// `1.5`, `1e6`.
  point,
  /// `1,5`.
  comma,
  /// `1.234` and `1,234`, whose mark may also stand between thousands.
  point_or_thousands,
  comma_or_thousands,
  /// Digits that a number would not keep: `00501`, or more than 15 of them.
  code,
  text,
};

CellKind cell_kind(std::string_view cell);
inline bool is_number(CellKind kind) {
  return kind != CellKind::boolean && kind != CellKind::code && kind != CellKind::text;
}

/// A column of a table, and the one type that fits all its cells. First `observe` every cell, then `settle`, then
/// `put`.
class CsvColumn {
 public:
  /// A warning that says why a column that is mostly numbers is read as text.
  struct TypeWarning {
    Line line;
    std::string reason;
  };

  explicit CsvColumn(std::string name) : name_(std::move(name)) {}

  void observe(Line line, std::string_view cell);
  /// The first line that shows the column's numbers to have decimal commas, if they do.
  std::optional<Line> first_decimal_comma() const;
  /// Chooses the column's type. A point may stand between thousands where another column has decimal commas, or where
  /// something else than commas separates the cells.
  std::optional<TypeWarning> settle(bool may_point_group_thousands);
  /// Writes the cell as a member, unless it is empty.
  void put(JsonWriter& json, std::string_view cell) const;

 private:
  enum class Type { boolean, number, text };
  struct Seen {
    std::uint64_t count = 0;
    Line first_line{};
    std::string first_cell;
  };

  const Seen& seen(CellKind kind) const { return seen_[static_cast<std::size_t>(kind)]; }
  bool has(CellKind kind) const { return seen(kind).count > 0; }
  TypeWarning doubt(CellKind kind, std::string_view why) const;

  std::string name_;
  std::array<Seen, static_cast<std::size_t>(CellKind::text) + 1> seen_;
  std::uint64_t cells_ = 0;
  std::uint64_t numbers_ = 0;
  /// Numbers with marks between their thousands. They are text, but show that the column was meant as numbers.
  std::uint64_t marked_numbers_ = 0;
  Type type_ = Type::text;
};

}  // namespace sectional
