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
  // These combine `children`. With none, the first two hold.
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

/// As a selector spells it.
std::string_view operator_name(Operator op);

struct Predicate;

struct Condition {
  Operator op = Operator::all_of;
  std::vector<Condition> children;

  FieldId field = kRootField;
  JsonView argument;
  /// Inverts a test that has no opposite operator.
  bool negated = false;
  /// The order of document ids: strings compare by their bytes, and come after every other value.
  bool by_bytes = false;
  /// The argument of `in`, `nin` and `all`, in order and without repeats. For a wide `any_of`, what each of its first
  /// children needs `field` to equal, in order, so that a value finds its branches by bisection.
  std::vector<JsonView> values;
  std::unique_ptr<const Regex> regex;
  /// What `elem_match`, `all_match` and `key_map_match` ask of each element or name.
  std::unique_ptr<const Predicate> inner;

  bool combines() const { return op <= Operator::none_of; }
  /// Negative, zero or positive, in the order that this condition uses.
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
  /// `judge` is needed if there are `$text` conditions. All three must outlive the matcher.
  Matcher(const Predicate& predicate, Budget& budget, TextMatcher* text_matcher = nullptr)
      : predicate_(predicate), budget_(budget), text_matcher_(text_matcher), values_(predicate.fields.size()) {}

  /// Loads `value` and evaluates the whole predicate.
  bool matches(JsonView value);

  /// Forgets every field's value.
  void clear();
  /// Gives a field, and with it those below, a value. The text must outlive the evaluations.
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
