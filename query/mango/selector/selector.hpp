#pragma once

#include <memory>
#include <string>

#include "base/budget.hpp"
#include "base/json/json_view.hpp"

namespace sectional::mango {

struct Predicate;

/// A parsed Mango selector. It is immutable and owns its data; copies are cheap, and any thread may use one.
class Selector {
 public:
  /// Throws a 400 that names the fault. It refuses `$text`, which needs an index.
  static Selector parse(JsonView json);
  /// Parses the selector of a `_find`, which may use `$text`, and charges `budget`. Throws a 400 that names the fault.
  static Selector parse_query(JsonView json, Budget& budget);

  /// `document` is the document's JSON, with `_id` and `_rev`. Requires a selector without `$text`.
  bool matches(JsonView document, Budget& budget) const;

  /// The JSON that it was parsed from.
  std::string_view json() const;
  bool has_text() const;
  const Predicate& predicate() const;
  /// The selector as JSON with dotted field names, explicit operators, and negations moved to the fields.
  std::string normalised() const;

 private:
  struct State;
  explicit Selector(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace sectional::mango
