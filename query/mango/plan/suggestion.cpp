#include "query/mango/plan/suggestion.hpp"

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "query/mango/index/json_index.hpp"

namespace sectional::mango {
namespace {

constexpr std::size_t kMostFixedColumns = 4;
constexpr std::size_t kMostConsideredConditions = 64;

/// The columns that could narrow a condition: its field, or else that field's elements or what they hold.
std::vector<FieldPath> columns_for(const Condition& test, const FieldSet& fields) {
  if (test.combines() || test.field == kRootField) return {};
  auto path = fields.path(test.field);
  if (names_elements(path) || path.front().starts_with('_')) return {};
  const bool is_on_elements =
      test.op == Operator::all || test.op == Operator::elem_match || test.op == Operator::all_match;
  if (!is_on_elements) return {path};
  path.emplace_back(kEachElement);
  std::vector<FieldPath> columns(1, path);
  for (FieldId field = 1; test.inner && field < std::min(test.inner->fields.size(), kMostConsideredConditions);
       ++field) {
    const auto within = test.inner->fields.path(field);
    if (names_elements(within)) continue;
    auto& column = columns.emplace_back(path);
    column.insert(column.end(), within.begin(), within.end());
  }
  return columns;
}

/// The fields that the selector fixes, and then the sort's fields or else one that the selector restricts.
std::vector<FieldPath> best_columns(const FindRequest& request, const Plan& plan, Budget& budget) {
  const auto& fields = request.selector.predicate().fields;
  std::vector<FieldPath> columns;
  std::optional<FieldPath> restricted;
  const auto is_free = [&](const FieldPath& column) {
    return std::ranges::count(columns, column) + std::ranges::count(request.sort_fields, column) == 0 &&
           !(names_elements(column) && std::ranges::any_of(columns, names_elements));
  };
  for (const auto* test : std::span(plan.conjuncts).first(std::min(plan.conjuncts.size(), kMostConsideredConditions))) {
    for (auto& column : columns_for(*test, fields)) {
      const std::vector<FieldPath> alone(1, column);
      const auto narrowing = IndexFit(&alone, fields, plan.conjuncts, budget).narrowing();
      if (narrowing.restricted == 0 || !is_free(column)) continue;
      if (narrowing.fixed == 0 && !restricted) restricted = column;
      if (narrowing.fixed > 0 && columns.size() < kMostFixedColumns) columns.push_back(std::move(column));
    }
  }
  if (!request.sort_fields.empty() && !request.sort.is_mixed()) {
    columns.insert(columns.end(), request.sort_fields.begin(), request.sort_fields.end());
  } else if (restricted && is_free(*restricted)) {
    columns.push_back(std::move(*restricted));
  }
  return columns;
}

}  // namespace

std::string suggest_index(const FindRequest& request, const Plan& plan, Budget& budget) {
  const auto& chosen = plan.candidate_of(0);
  if (!chosen.fit || plan.steps.size() > 1 || chosen.narrowing.by_ids) return "";
  const auto columns = best_columns(request, plan, budget);
  if (columns.empty()) return "";
  const IndexFit fit(&columns, request.selector.predicate().fields, plan.conjuncts, budget);
  const bool orders = !request.sort.is_mixed() && fit.gives_order(request.sort_fields);
  const bool is_better = orders == chosen.sorts ? orders : fit.narrowing() > chosen.narrowing;
  const auto exists = [&](const Candidate& one) {
    return one.usable && one.json_index() != nullptr && one.json_index()->columns() == columns;
  };
  if (!is_better || std::ranges::any_of(plan.candidates, exists)) return "";
  return json_object([&](JsonWriter& json) {
    json.key("index").begin_object().key("fields").begin_array();
    for (const auto& column : columns) json.value(field_name(column));
    json.end_array().end_object().member("type", "json");
    if (request.partitioned_database) json.member("partitioned", request.is_by_partition);
  });
}

}  // namespace sectional::mango
