#include "query/mango/plan/planner.hpp"

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "query/mango/index/json_index.hpp"
#include "query/mango/index/text_index.hpp"
#include "query/mango/plan/index_list.hpp"
#include "query/mango/plan/range_sizes.hpp"
#include "query/mango/plan/text_query.hpp"

namespace sectional::mango {
namespace {

/// Bounds the work of splitting an `$or`, in which each branch is fitted to each index along with the other conditions.
constexpr std::size_t kMaxBranchConditions = 16'384;

/// For each field, whether an index's row has its value. A row has `_conflicts` even when a query's documents don't.
std::vector<bool> fields_in_keys(const FieldSet& fields, const JsonIndex& index) {
  std::vector<bool> known(fields.size());
  if (const auto id = fields.find({"_id"})) known[*id] = true;
  for (const auto& column : index.columns()) {
    if (const auto field = fields.find(column))
      known[*field] = column.front() != "_conflicts" && !names_elements(column);
  }
  for (FieldId field = 1; field < fields.size(); ++field) known[field] = known[field] || known[fields[field].parent];
  return known;
}

bool uses_only_fields(const Condition& condition, const std::vector<bool>& known) {
  if (!condition.combines()) return known[condition.field];
  return std::ranges::all_of(condition.children,
                             [&](const Condition& child) { return uses_only_fields(child, known); });
}

std::size_t column_count(const Candidate& candidate) {
  return candidate.fit ? candidate.fit->allowed().size() : 0;
}

/// Ranks kinds of index for when they narrow equally; higher is better. A JSON index on only `_id` or `_rev` has a row
/// for every document, so it ranks below `_all_docs`.
int kind_preference(const Candidate& candidate) {
  const auto* index = candidate.json_index();
  if (index == nullptr) return candidate.is_text() ? 2 : 1;
  const auto omits = [](const FieldPath& column) { return !is_id(column) && column.front() != "_rev"; };
  return std::ranges::any_of(index->columns(), omits) ? 3 : 0;
}

bool is_better(const Candidate& a, const Candidate& b) {
  const auto merit = [](const Candidate& one) {
    return std::tuple(one.reasons.empty(), one.usable, !one.sorts, one.narrowing, kind_preference(one), one.covering,
                      -static_cast<std::ptrdiff_t>(column_count(one)));
  };
  if (const auto order = merit(a) <=> merit(b); order != 0 || a.index == nullptr || b.index == nullptr) {
    return order > 0;
  }
  return std::tie(a.index->design_id, a.index->name) < std::tie(b.index->design_id, b.index->name);
}

std::string_view why_worse(const Candidate& loser, const Candidate& winner) {
  if (loser.rows && winner.rows && *loser.rows > *winner.rows) return "more_rows";
  if (loser.sorts && !winner.sorts) return "sort_order_mismatch";
  if (kind_preference(loser) < kind_preference(winner)) return "unfavored_type";
  if (loser.narrowing != winner.narrowing || loser.covering != winner.covering) return "less_overlap";
  return column_count(loser) > column_count(winner) ? "too_many_fields" : "alphabetically_comes_after";
}

class Planner {
 public:
  Planner(const FindRequest& request, Budget& budget, RowSource* source)
      : request_(request),
        source_(source),
        predicate_(request.selector.predicate()),
        matches_nothing_(matches_nothing(predicate_.root)),
        budget_(budget),
        plan_{conjuncts_of(predicate_.root)} {}

  Plan plan(const DesignSet& designs) {
    auto& candidates = plan_.candidates;
    candidates.push_back(assess(nullptr));
    for (const auto* index : mango_indexes(designs)) candidates.push_back(assess(index));
    const bool chosen_by_user = apply_use_index();
    if (!chosen_by_user && !request_.bookmark) pass_over_unbuilt();
    std::ranges::sort(candidates, is_better);
    if (request_.bookmark) {
      follow_bookmark();
    } else {
      choose(chosen_by_user);
    }
    warn(chosen_by_user);
    explain_losers();
    return std::move(plan_);
  }

 private:
  bool is_named(const NamedIndex* index) const {
    const auto& choice = request_.use_index;
    return index != nullptr && choice && choice->design_id == index->design_id &&
           (!choice->name || choice->name == index->name);
  }

  bool in_scope(const NamedIndex& index) const { return index.definition->partitioned() == request_.is_by_partition; }

  /// Why the planner may not pick this index, whatever the conditions are. Empty if it may.
  std::string_view barred_because(const NamedIndex* index) const {
    if (index == nullptr) return {};
    if (!in_scope(*index)) return "scope_mismatch";
    const bool partial = index->kind == IndexKind::text
                             ? static_cast<const TextIndex&>(*index->definition).is_partial()
                             : static_cast<const JsonIndex&>(*index->definition).is_partial();
    return partial && !is_named(index) ? "is_partial" : "";
  }

  Candidate assess(const NamedIndex* index) {
    budget_.spend(1 + (predicate_.fields.size() + plan_.conjuncts.size()) / 32);
    Candidate candidate{index};
    auto& reasons = candidate.reasons;
    if (const auto reason = barred_because(index); !reason.empty()) reasons.push_back(reason);
    if (candidate.is_text()) {
      const auto reason =
          text_mismatch(request_, static_cast<const TextIndex&>(*index->definition), is_named(index), budget_);
      if (!reason.empty()) reasons.push_back(reason);
    } else {
      const auto& fit = candidate.fit.emplace(fit_of(candidate, plan_.conjuncts));
      if (request_.selector.has_text()) reasons.emplace_back("needs_text_search");
      if (!matches_nothing_ && !fit.has_every_match(request_.sort_fields, budget_))
        reasons.emplace_back("field_mismatch");
      candidate.sorts = request_.sort.is_mixed() || !fit.gives_order(request_.sort_fields);
      if (candidate.sorts && !may_sort(candidate)) reasons.emplace_back("sort_order_mismatch");
      if (!matches_nothing_) candidate.narrowing = fit.narrowing();
      candidate.covering = index != nullptr && covers(request_, *candidate.json_index());
    }
    candidate.usable = reasons.empty();
    return candidate;
  }

  /// Only a partition's matches are sorted in memory. A sort by a typed field, such as `name:string`, is a text
  /// index's.
  bool may_sort(const Candidate& candidate) const {
    const auto is_typed = [](const std::string& name) { return TextSortField::parse(name).type.has_value(); };
    const auto* index = candidate.json_index();
    return request_.is_by_partition && (index == nullptr || !index->is_partial()) &&
           std::ranges::none_of(request_.sort.names, is_typed);
  }

  IndexFit fit_of(const Candidate& candidate, ConjunctionView conjuncts) {
    const auto* index = candidate.json_index();
    return {index != nullptr ? &index->columns() : nullptr, predicate_.fields, conjuncts, budget_};
  }

  /// If an index that `use_index` names is usable, excludes all the others and returns true.
  bool apply_use_index() {
    const auto named = [this](const Candidate& candidate) { return is_named(candidate.index); };
    auto& candidates = plan_.candidates;
    const auto first = std::ranges::find_if(candidates, named);
    if (first != candidates.end() && !in_scope(*first->index)) {
      throw Error::query_parse(excerpt(first->index->design_id) +
                               (request_.is_by_partition
                                    ? " has global indexes, which a partition query cannot use."
                                    : " has partitioned indexes, which a global query cannot use."));
    }
    const bool has_order =
        std::ranges::any_of(candidates, [](const Candidate& one) { return one.usable && !one.sorts; });
    const auto serves = [&](const Candidate& one) { return one.usable && named(one) && !(one.sorts && has_order); };
    if (std::ranges::none_of(candidates, serves)) return false;
    for (auto& candidate : candidates) {
      if (candidate.usable && !named(candidate)) candidate.reasons.emplace_back("excluded_by_user");
    }
    return true;
  }

  bool is_unbuilt(const Candidate& candidate) const { return std::ranges::count(request_.unbuilt, candidate.id()) > 0; }

  /// Sets aside the indexes that are in their first build, if the query can be answered without them.
  void pass_over_unbuilt() {
    const auto can_answer = [this](const Candidate& one) {
      const bool is_fallback = one.index == nullptr && one.narrowing == Narrowing{};
      return one.usable && !is_unbuilt(one) && (request_.allow_fallback || !is_fallback);
    };
    if (request_.unbuilt.empty() || std::ranges::none_of(plan_.candidates, can_answer)) return;
    passes_over_unbuilt_ = true;
    for (auto& candidate : plan_.candidates) {
      if (!is_unbuilt(candidate)) continue;
      candidate.reasons.emplace_back("building");
      plan_.warnings.push_back(excerpt(candidate.index->design_id) + ", " + excerpt(candidate.index->name) +
                               " was not used because it is still being built.");
    }
  }

  void choose(bool chosen_by_user) {
    const auto& best = plan_.candidates.front();
    if (!best.usable) throw no_usable_index();
    const bool is_ambiguous = request_.selector.has_text() && plan_.candidates[1].reasons.empty();
    if (is_ambiguous) {
      throw Error::invalid("multiple_text_indexes", "You must specify an index with the `use_index` parameter.");
    }
    if (!chosen_by_user && best.narrowing == Narrowing{} && split_branches()) return;
    if (!chosen_by_user && source_ != nullptr && !matches_nothing_)
      prefer_fewest_rows(plan_.candidates, request_, *source_, budget_);
    plan_single_index(0);
  }

  void follow_bookmark() {
    const auto& wanted = request_.bookmark->indexes;
    if (wanted.size() > 1) {
      if (split_branches() && plan_.index_ids() == wanted) return;
    } else {
      for (std::size_t at = 0; at < plan_.candidates.size(); ++at) {
        if (plan_.candidates[at].usable && plan_.candidates[at].id() == wanted.front()) return plan_single_index(at);
      }
    }
    throw Error::invalid("invalid_bookmark", "The bookmark is of another query, or its index no longer exists.");
  }

  void plan_single_index(std::size_t candidate) {
    const auto& fit = plan_.candidates[candidate].fit;
    plan_.steps = {{candidate}};
    if (fit && !matches_nothing_) plan_.steps.front().ranges = fit->key_ranges(budget_);
  }

  /// Plans several steps for an `$or` each of whose branches narrows some index, and returns whether there is one. The
  /// steps run one after another, so they cannot serve a sort.
  bool split_branches() {
    if (!request_.sort_fields.empty() || request_.selector.has_text() || matches_nothing_) return false;
    std::size_t conditions = 0;
    for (const auto* conjunct : plan_.conjuncts) {
      if (conjunct->op != Operator::any_of) continue;
      conditions += conjunct->children.size() * plan_.conjuncts.size();
      if (conditions > kMaxBranchConditions) return false;
      plan_.steps.clear();
      plan_.step_of_branch.clear();
      const auto is_served = [&](const Condition& branch) { return add_branch(*conjunct, branch); };
      if (!std::ranges::all_of(conjunct->children, is_served) || plan_.steps.size() < 2) continue;
      for (auto& step : plan_.steps) step.ranges = merged(std::move(step.ranges), budget_);
      plan_.branching = conjunct;
      return true;
    }
    return false;
  }

  bool add_branch(const Condition& branching, const Condition& branch) {
    auto conjuncts = plan_.conjuncts;
    std::ranges::replace(conjuncts, &branching, &branch);
    std::optional<IndexFit> best;
    std::size_t chosen = 0;
    // Ties are broken by index id, so that a later page chooses alike even if other indexes were created or deleted.
    const auto merit = [&](const IndexFit& fit, std::size_t at) {
      return std::pair(fit.narrowing(), plan_.candidates[at].id());
    };
    for (std::size_t at = 0; at < plan_.candidates.size(); ++at) {
      const auto& candidate = plan_.candidates[at];
      if (!may_serve_branch(candidate)) continue;
      auto fit = fit_of(candidate, conjuncts);
      if (fit.narrowing() == Narrowing{} || !fit.has_every_match({}, budget_)) continue;
      if (best && merit(fit, at) <= merit(*best, chosen)) continue;
      best = std::move(fit);
      chosen = at;
    }
    if (!best) return false;
    auto step = std::ranges::find(plan_.steps, chosen, &Step::candidate);
    if (step == plan_.steps.end()) step = plan_.steps.insert(step, Step{chosen});
    std::ranges::move(best->key_ranges(budget_), std::back_inserter(step->ranges));
    plan_.step_of_branch.push_back(static_cast<std::size_t>(step - plan_.steps.begin()));
    return true;
  }

  bool may_serve_branch(const Candidate& candidate) const {
    if (candidate.is_text() || !barred_because(candidate.index).empty()) return false;
    if (candidate.index != nullptr && candidate.json_index()->is_partial()) return false;
    if (passes_over_unbuilt_ && is_unbuilt(candidate)) return false;
    return !request_.bookmark || std::ranges::count(request_.bookmark->indexes, candidate.id()) > 0;
  }

  Error no_usable_index() const {
    const std::string scope =
        request_.is_by_partition ? "partitioned " : (request_.partitioned_database ? "global " : "");
    if (request_.selector.has_text()) {
      return Error::invalid("no_usable_index", "$text needs a " + scope + "text index that has the sort's fields.");
    }
    return Error::invalid("no_usable_index",
                          "No " + scope + "index exists for this sort, try indexing by the sort fields.");
  }

  void warn(bool chosen_by_user) {
    if (const auto& choice = request_.use_index; choice && !chosen_by_user) {
      fall_back(excerpt(choice->design_id) +
                (choice->name
                     ? ", " + excerpt(*choice->name) + " was not used because it is not a valid index for this query."
                     : " was not used because it does not contain a valid index for this query."));
    }
    if (passes_over_unbuilt_) return;
    const auto& first = plan_.candidate_of(0);
    if (plan_.steps.size() == 1 && first.index == nullptr && first.narrowing == Narrowing{} && !matches_nothing_) {
      fall_back("No matching index found, create an index to optimize query time.");
    } else if (first.sorts) {
      plan_.warnings.emplace_back("No index has this order, so every match was read and sorted.");
    }
  }

  void fall_back(std::string warning) {
    if (!request_.allow_fallback) throw Error::invalid("invalid_index", warning + " `allow_fallback` is false.");
    plan_.warnings.push_back(std::move(warning));
  }

  void explain_losers() {
    for (std::size_t at = 0; at < plan_.candidates.size(); ++at) {
      auto& candidate = plan_.candidates[at];
      if (std::ranges::count(plan_.steps, at, &Step::candidate) > 0) {
        candidate.reasons.clear();
      } else if (candidate.reasons.empty()) {
        candidate.reasons.push_back(why_worse(candidate, plan_.candidate_of(0)));
      }
    }
  }

  const FindRequest& request_;
  RowSource* source_;
  const Predicate& predicate_;
  bool matches_nothing_;
  bool passes_over_unbuilt_ = false;
  Budget& budget_;
  Plan plan_;
};

}  // namespace

const JsonIndex* Candidate::json_index() const {
  return index == nullptr || is_text() ? nullptr : static_cast<const JsonIndex*>(index->definition.get());
}

bool Plan::is_exact(const FindRequest& request) const {
  const auto& first = candidate_of(0);
  const auto* index = first.json_index();
  return steps.size() == 1 && first.fit && !first.sorts && first.fit->is_exact() &&
         (index == nullptr || (request.update && !index->filter().needs_recheck()));
}

std::vector<IndexId> Plan::index_ids() const {
  std::vector<IndexId> ids;
  ids.reserve(steps.size());
  for (const auto& step : steps) ids.push_back(candidates[step.candidate].id());
  return ids;
}

Plan plan_query(const FindRequest& request, const DesignSet& designs, Budget& budget, RowSource* source) {
  return Planner(request, budget, source).plan(designs);
}

Scan scan_of(const FindRequest& request, const Candidate& candidate, std::vector<KeyRange> ranges) {
  return {.index = candidate.index != nullptr ? candidate.index->definition : nullptr,
          .ranges = std::move(ranges),
          .origin = [&request] { return ScanOrigin{.find = request.screen}; }};
}

// A stale row may stand for a deleted document, so only an index that is up to date covers.
bool covers(const FindRequest& request, const JsonIndex& index) {
  if (!request.projection || !request.update || index.filter().needs_recheck() || index.has_elements()) return false;
  const auto known = fields_in_keys(request.projection->fields(), index);
  for (FieldId field = 1; field < known.size(); ++field) {
    if (request.projection->selects(field) && !known[field]) return false;
  }
  const auto& [fields, root] = request.selector.predicate();
  return uses_only_fields(root, fields_in_keys(fields, index));
}

Conjunction conditions_on_keys(const Predicate& predicate, const JsonIndex& index) {
  const auto known = fields_in_keys(predicate.fields, index);
  auto conjuncts = conjuncts_of(predicate.root);
  std::erase_if(conjuncts, [&](const Condition* conjunct) { return !uses_only_fields(*conjunct, known); });
  return conjuncts;
}

}  // namespace sectional::mango
