#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "query/design/design_set.hpp"
#include "query/mango/parse/find_request.hpp"
#include "query/mango/plan/index_fit.hpp"

namespace sectional::mango {

class JsonIndex;

/// One index as the planner judged it.
struct Candidate {
  /// Null for `_all_docs`.
  const NamedIndex* index = nullptr;
  /// Nothing for a text index.
  std::optional<IndexFit> fit;
  Narrowing narrowing;
  /// Whether its keys alone can answer.
  bool covering = false;
  /// Whether it could give the right answer.
  bool usable = false;
  /// Why it was not chosen, as `_explain` spells it.
  std::vector<std::string_view> reasons;

  IndexId id() const { return index != nullptr ? index->definition->id() : kAllDocsId; }
  bool is_text() const { return index != nullptr && index->kind == IndexKind::text; }
  /// Null for other kinds.
  const JsonIndex* json_index() const;
};

/// One index to read.
struct Step {
  /// A place in the plan's candidates.
  std::size_t candidate = 0;
  /// In ascending order. A text index has none.
  std::vector<KeyRange> ranges;
};

/// How to answer a request. It points into the request and the design documents that it was made from.
struct Plan {
  /// The selector's, which the candidates' fits point into.
  Conjunction conjuncts;
  /// The best first.
  std::vector<Candidate> candidates;
  /// Several when the branches of an `$or` need different indexes.
  std::vector<Step> steps;
  /// With several steps, that `$or` and the step of each branch. A document belongs to its first matching branch.
  const Condition* branching = nullptr;
  std::vector<std::size_t> step_of_branch;
  std::vector<std::string> warnings;

  const Candidate& candidate_of(std::size_t step) const { return candidates[steps[step].candidate]; }
  std::vector<IndexId> index_ids() const;
};

/// Chooses among `_all_docs` and the Mango indexes of `designs`. Whichever it chooses, the set of results is the
/// same, unless the request itself names a partial index. Throws a 400 if nothing can answer.
Plan plan_query(const FindRequest& request, const DesignSet& designs, Budget& budget);

/// The conditions that an index's keys and the id can decide, out of the selector's conjuncts.
Conjunction conditions_on_keys(const Predicate& predicate, const JsonIndex& index);

}  // namespace sectional::mango
