#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/budget.hpp"
#include "base/json/json_view.hpp"
#include "query/mango/selector/field_set.hpp"
#include "query/mango/selector/regex.hpp"

// A selector as a tree: what the matcher evaluates and the planner reads.

namespace sectional::mango {

enum class Operator {
  // These combine `children`. `all_of` and `any_of` hold if there are no children.
  all_of,
  any_of,
  none_of,
  // These test `field`. Except for `$exists: false`, they fail where it is missing, even when negated.
  eq,
  ne,
  lt,
  lte,
  gt,
  gte,
  in,
  nin,
  exists,
  type,
  size,
  mod,
  regex,
  begins_with,
  all,
  elem_match,
  all_match,
  key_map_match,
  /// Only a text index can decide this one.
  text,
};

/// The operator's name as a selector spells it, such as `$eq`.
std::string_view operator_name(Operator op);

struct Predicate;

struct Condition {
  Operator op = Operator::all_of;
  std::vector<Condition> children;

  FieldId field = kRootField;
  JsonView argument;
  /// Inverts a test that has no opposite operator.
  bool negated = false;
  /// Whether values compare as document ids do: strings by their bytes, and after every other value.
  bool by_bytes = false;
  /// For `in`, `nin` and `all`, the argument's elements, sorted and without repeats. For an `any_of` with many
  /// branches, `values[i]` is what child `i` needs `field` to equal, sorted so that branches are found by bisection.
  std::vector<JsonView> values;
  std::unique_ptr<const Regex> regex;
  /// What `elem_match`, `all_match` and `key_map_match` ask of each element or name.
  std::unique_ptr<const Predicate> inner;

  bool combines() const { return op <= Operator::none_of; }
  /// Compares two values in this condition's order (see `by_bytes`), and returns a negative, zero or positive number.
  int compare(JsonView a, JsonView b) const;
};

/// Conditions that must all hold.
using Conjunction = std::vector<const Condition*>;
using ConjunctionView = std::span<const Condition* const>;

/// The children of an `all_of`, or else the condition itself.
Conjunction conjuncts_of(const Condition& condition);

/// A condition with the fields that it names. Its views point into the selector's text.
struct Predicate {
  FieldSet fields;
  Condition root;
};

/// Decides `$text` conditions for the document that is being matched.
class TextMatcher {
 public:
  virtual ~TextMatcher() = default;
  virtual bool holds(const Condition& text) = 0;
};

/// Evaluates conditions of one predicate against one value after another, reusing its memory.
class Matcher {
 public:
  /// `text_matcher` is needed if there are `$text` conditions. All three arguments must outlive the matcher.
  Matcher(const Predicate& predicate, Budget& budget, TextMatcher* text_matcher = nullptr)
      : predicate_(predicate), budget_(budget), text_matcher_(text_matcher), values_(predicate.fields.size()) {}

  /// Loads `value` and evaluates the whole predicate.
  bool matches(JsonView value);

  /// Forgets every field's value.
  void clear();
  /// Sets the value of a field, and of the fields nested in it. The value's text must outlive the evaluations.
  void load(FieldId field, JsonView value);
  bool holds(const Condition& condition);

 private:
  bool any_holds(const Condition& any);
  bool is_absent(FieldId field) const;
  bool passes(const Condition& condition, JsonView value);
  bool passes_each(const Condition& condition, JsonView value);

  const Predicate& predicate_;
  Budget& budget_;
  TextMatcher* text_matcher_;
  std::vector<JsonView> values_;
};

}  // namespace sectional::mango
