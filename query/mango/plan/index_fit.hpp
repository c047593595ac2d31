#pragma once

#include <compare>
#include <span>
#include <vector>

#include "base/key_range.hpp"
#include "query/mango/selector/value_ranges.hpp"

namespace sectional::mango {

/// How far a selector narrows the scan of an index. Greater is better.
struct Narrowing {
  /// Whether the selector lists the documents' ids.
  bool by_ids = false;
  /// How many leading columns the selector fixes to one value.
  std::size_t fixed = 0;
  /// How many leading columns the selector restricts in any way.
  std::size_t restricted = 0;
  /// Whether the first column after the fixed ones has a list of values.
  bool listed = false;

  auto operator<=>(const Narrowing&) const = default;
};

/// How well the columns of one JSON index, or the `_id` of `_all_docs`, serve a conjunction of conditions.
class IndexFit {
 public:
  /// Null `columns` stands for `_all_docs`. The columns, the fields and the conditions must outlive the fit.
  IndexFit(const std::vector<FieldPath>* columns, const FieldSet& fields, ConjunctionView conjuncts, Budget& budget);

  /// Whether every match that has the sort's fields has a row. An index omits documents that lack a column.
  bool has_every_match(std::span<const FieldPath> sort, Budget& budget) const;
  bool gives_order(std::span<const FieldPath> sort) const;
  Narrowing narrowing() const;
  /// Whether every row in `key_ranges` is a match, and each of another document.
  bool is_exact() const;
  /// Whether a document may have several rows in `key_ranges`.
  bool may_repeat() const;

  /// The key ranges that hold every match, sorted and disjoint.
  std::vector<KeyRange> key_ranges(Budget& budget) const;
  /// The values that the conditions allow in each column.
  const std::vector<AllowedValues>& allowed() const { return allowed_; }

 private:
  bool is_fixed(std::size_t column) const;
  std::vector<AllowedValues> allowed_by(ConjunctionView conjuncts, Budget& budget) const;
  void allow_elements(Budget& budget);
  const Condition* branching_conjunct(Budget& budget) const;

  bool is_all_docs_;
  const std::vector<FieldPath>* columns_;
  const FieldSet* fields_;
  ConjunctionView conjuncts_;
  std::vector<AllowedValues> allowed_;
  /// The columns that name elements, and whether every match has an element with them all.
  std::vector<std::size_t> element_columns_;
  bool demands_element_ = false;
};

/// Sorts ranges and joins those that overlap.
std::vector<KeyRange> merged(std::vector<KeyRange> ranges, Budget& budget);

}  // namespace sectional::mango
