#include "query/mango/plan/index_fit.hpp"

#include <algorithm>
#include <utility>

#include "model/collation.hpp"
#include "query/mango/index/json_index.hpp"

namespace sectional::mango {
namespace {

const std::vector<FieldPath>& id_column() {
  static const std::vector<FieldPath> columns{FieldPath{"_id"}};
  return columns;
}

bool in_every_document(const FieldPath& path) {
  return path.size() == 1 && (path.front() == "_id" || path.front() == "_rev");
}

/// Appends the key ranges for the columns' allowed values. It builds key prefixes from the cross product of the leading
/// columns' single values, as far as `limit` ranges allow, and ends each prefix with the next column's ranges.
void put_ranges(std::vector<KeyRange>& out, const std::vector<AllowedValues>& columns, std::size_t limit,
                Budget& budget) {
  std::vector<std::string> prefixes(1);
  put_array_key_prefix(prefixes.front());
  for (const auto& column : columns) {
    if (!column || (prefixes.size() > 1 && prefixes.size() * column->size() > std::max(limit, prefixes.size()))) break;
    std::vector<std::string> longer;
    for (const auto& prefix : prefixes) {
      for (const auto& range : *column) {
        budget.spend_bytes(prefix.size() + range.begin.size());
        if (range.is_point()) {
          longer.push_back(prefix + range.begin);
        } else {
          out.push_back({prefix + range.begin, prefix + range.end});
        }
      }
    }
    prefixes = std::move(longer);
  }
  for (const auto& prefix : prefixes) out.push_back({prefix, prefix + '\xff'});
}

std::vector<KeyRange> coarsened(std::vector<KeyRange> ranges) {
  if (ranges.size() <= kMaxRanges) return ranges;
  const auto stride = (ranges.size() + kMaxRanges - 1) / kMaxRanges;
  std::vector<KeyRange> wider;
  for (std::size_t first = 0; first < ranges.size(); first += stride) {
    wider.push_back({ranges[first].begin, ranges[std::min(first + stride, ranges.size()) - 1].end});
  }
  return wider;
}

std::size_t range_count(const std::vector<AllowedValues>& columns) {
  std::size_t count = 0;
  for (const auto& column : columns) count += column ? column->size() : 0;
  return count;
}

}  // namespace

IndexFit::IndexFit(const std::vector<FieldPath>* columns, const FieldSet& fields, ConjunctionView conjuncts,
                   Budget& budget)
    : is_all_docs_(columns == nullptr),
      columns_(is_all_docs_ ? &id_column() : columns),
      fields_(&fields),
      conjuncts_(conjuncts),
      allowed_(allowed_by(conjuncts_, budget)) {
  allow_elements(budget);
}

void IndexFit::allow_elements(Budget& budget) {
  std::optional<FieldId> array;
  std::vector<FieldPath> paths;
  for (std::size_t at = 0; at < columns_->size(); ++at) {
    if (!names_elements((*columns_)[at])) continue;
    auto [to_array, within] = split_at_elements((*columns_)[at]);
    array = fields_->find(to_array);
    paths.push_back(std::move(within));
    element_columns_.push_back(at);
  }
  auto values = array ? element_values(conjuncts_, *array, paths, budget) : std::nullopt;
  demands_element_ = values.has_value();
  for (std::size_t at = 0; at < paths.size(); ++at)
    allowed_[element_columns_[at]] = values ? std::move((*values)[at]) : std::nullopt;
}

std::vector<AllowedValues> IndexFit::allowed_by(ConjunctionView conjuncts, Budget& budget) const {
  std::vector<AllowedValues> allowed;
  allowed.reserve(columns_->size());
  for (const auto& column : *columns_) {
    const auto field = fields_->find(column);
    allowed.push_back(field ? allowed_values(conjuncts, *field, budget) : std::nullopt);
  }
  return allowed;
}

bool IndexFit::has_every_match(std::span<const FieldPath> sort, Budget& budget) const {
  return std::ranges::all_of(*columns_, [&](const FieldPath& column) {
    if (names_elements(column)) return demands_element_;
    if (in_every_document(column) || std::ranges::find(sort, column) != sort.end()) return true;
    const auto field = fields_->find(column);
    budget.spend(conjuncts_.size() / 32);
    return field && std::ranges::any_of(conjuncts_, [&](auto* one) { return requires_field(*one, *field, budget); });
  });
}

bool IndexFit::is_fixed(std::size_t column) const {
  const auto& ranges = allowed_[column];
  return ranges && (ranges->empty() || (ranges->size() == 1 && ranges->front().is_point()));
}

bool IndexFit::gives_order(std::span<const FieldPath> sort) const {
  if (sort.empty()) return true;
  if (std::ranges::any_of(sort, names_elements)) return false;
  const std::span<const FieldPath> columns = *columns_;
  for (std::size_t first = 0; first < columns.size(); ++first) {
    if (columns[first] == sort.front()) {
      return sort.size() <= columns.size() - first && std::ranges::equal(sort, columns.subspan(first, sort.size()));
    }
    if (is_all_docs_ || !is_fixed(first)) return false;
  }
  // Rows of equal keys are in the order of their ids.
  return sort.size() == 1 && is_id(sort.front());
}

Narrowing IndexFit::narrowing() const {
  if (is_all_docs_) {
    const auto& ids = allowed_.front();
    if (!ids || (ids->size() == 1 && ids->front().ids() == KeyRange::all())) return {};
    return {.by_ids = std::ranges::all_of(*ids, &ValueRange::is_point), .restricted = 1};
  }
  Narrowing narrowing;
  while (narrowing.fixed < allowed_.size() && is_fixed(narrowing.fixed)) ++narrowing.fixed;
  while (narrowing.restricted < allowed_.size() && allowed_[narrowing.restricted]) ++narrowing.restricted;
  narrowing.listed =
      narrowing.fixed < narrowing.restricted && std::ranges::any_of(*allowed_[narrowing.fixed], &ValueRange::is_point);
  return narrowing;
}

bool IndexFit::is_exact() const {
  if (!element_columns_.empty()) return false;
  const auto fixed = narrowing().fixed;
  return std::ranges::all_of(conjuncts_, [&](const Condition* test) {
    if (test->combines() || test->negated) return false;
    const auto column = std::ranges::find(*columns_, fields_->path(test->field));
    // A row has `_conflicts` even when a query's documents don't.
    if (column == columns_->end() || column->front() == "_conflicts") return false;
    if (test->op == Operator::exists) return test->argument.is_true();
    const bool compares = test->op == Operator::eq || (test->op >= Operator::lt && test->op <= Operator::gte);
    return compares && std::cmp_less_equal(column - columns_->begin(), fixed);
  });
}

bool IndexFit::may_repeat() const {
  return !element_columns_.empty() && narrowing().fixed <= element_columns_.back();
}

/// Finds an `$or` whose branches tie columns together, as in (a, b) = (1, 2) or (3, 4), or returns null. Taking its
/// columns one at a time would also scan (1, 4) and (3, 2).
const Condition* IndexFit::branching_conjunct(Budget& budget) const {
  for (const auto* conjunct : conjuncts_) {
    if (conjunct->op != Operator::any_of || conjunct->children.size() > kMaxRanges) continue;
    const auto ties_columns = [&](const Condition& branch) {
      if (branch.op != Operator::all_of) return false;
      return std::ranges::count_if(allowed_by(conjuncts_of(branch), budget), &AllowedValues::has_value) > 1;
    };
    if (std::ranges::any_of(conjunct->children, ties_columns)) return conjunct;
  }
  return nullptr;
}

std::vector<KeyRange> IndexFit::key_ranges(Budget& budget) const {
  std::vector<KeyRange> ranges;
  if (is_all_docs_) {
    if (!allowed_.front()) return {KeyRange::all()};
    for (const auto& range : *allowed_.front()) ranges.push_back(range.ids());
    return merged(std::move(ranges), budget);
  }
  if (!element_columns_.empty()) {
    put_ranges(ranges, allowed_, kMaxRanges - 1, budget);
    ranges = coarsened(merged(std::move(ranges), budget));
    ranges.insert(ranges.begin(), oversized_rows());
    return ranges;
  }
  if (const auto* branching = branching_conjunct(budget)) {
    Conjunction others(conjuncts_.begin(), conjuncts_.end());
    std::erase(others, branching);
    const auto shared = allowed_by(others, budget);
    const auto share = kMaxRanges / branching->children.size();
    if (range_count(shared) <= share + shared.size()) {
      for (const auto& branch : branching->children) {
        auto columns = allowed_by(conjuncts_of(branch), budget);
        for (std::size_t at = 0; at < columns.size(); ++at) {
          columns[at] = intersect(std::move(columns[at]), shared[at], budget);
        }
        put_ranges(ranges, columns, share, budget);
      }
      return coarsened(merged(std::move(ranges), budget));
    }
  }
  put_ranges(ranges, allowed_, kMaxRanges, budget);
  return coarsened(merged(std::move(ranges), budget));
}

std::vector<KeyRange> merged(std::vector<KeyRange> ranges, Budget& budget) {
  budget.spend(ranges.size());
  std::erase_if(ranges, [](const KeyRange& range) { return range.empty(); });
  std::ranges::sort(ranges, {}, &KeyRange::begin);
  std::vector<KeyRange> disjoint;
  for (auto& range : ranges) {
    if (disjoint.empty() || !disjoint.back().contains(range.begin)) {
      disjoint.push_back(std::move(range));
    } else if (auto& end = disjoint.back().end; end && (!range.end || *end < *range.end)) {
      end = std::move(range.end);
    }
  }
  return disjoint;
}

}  // namespace sectional::mango
