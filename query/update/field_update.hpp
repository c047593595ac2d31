#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/mango/selector/field_set.hpp"
#include "query/update/element_filter.hpp"

namespace sectional::update {

enum class Operator { set, unset, inc, min, max, push, pull, add_to_set, set_on_insert };

/// Throws `bad_request`, with the nearest operator's name.
Operator operator_named(std::string_view name);

/// What one operator does to the value at one path. It points into its operand. Any thread may use it.
class FieldUpdate {
 public:
  /// `path` is as the request spells it. Throws `bad_request` for an operand that the operator does not take.
  FieldUpdate(Operator op, std::string path, JsonView operand);

  Operator op() const { return op_; }
  const std::string& path() const { return path_; }
  /// Whether it gives a missing field a value.
  bool creates(bool is_insert) const;
  /// The values that it may put into the document, and how many containers it puts around each.
  const std::vector<JsonView>& values() const { return values_; }
  std::size_t added_depth() const { return op_ == Operator::push || op_ == Operator::add_to_set ? 1 : 0; }

  /// Appends what becomes of `value`, which may be missing. It appends nothing if the field is to be missing.
  /// Throws `bad_request` for a value of the wrong type.
  void apply(JsonView value, bool is_insert, std::string& out, Budget& budget) const;

  /// A `bad_request` that names the operator and the path, and goes on with `fault`.
  [[noreturn]] void refuse(const std::string& fault) const;

 private:
  struct SortKey {
    mango::FieldPath path;
    bool is_descending = false;
  };
  using Elements = std::vector<JsonView>;

  void parse_modifiers(JsonView operand);
  void parse_sort(JsonView sort);
  void increment(JsonView value, std::string& out) const;
  void push(Elements& elements, Budget& budget) const;
  void sort(Elements& elements, Budget& budget) const;
  void add_to_set(Elements& elements, Budget& budget) const;

  Operator op_;
  std::string path_;
  std::vector<JsonView> values_;
  /// The modifiers of `$push`.
  std::optional<std::int64_t> position_;
  std::optional<std::int64_t> slice_;
  std::vector<SortKey> sort_;
  /// For `$pull`.
  ElementFilter filter_;
};

}  // namespace sectional::update
