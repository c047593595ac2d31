#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "query/design/design_set.hpp"
#include "query/mango/parse/find_request.hpp"
#include "query/mango/plan/index_fit.hpp"
#include "query/row_stream.hpp"

namespace sectional::mango {

class JsonIndex;

/// The planner's assessment of one index for a request.
struct Candidate {
  /// Null for `_all_docs`.
  const NamedIndex* index = nullptr;
  /// How the index's columns serve the selector. Unset for a text index.
  std::optional<IndexFit> fit;
  Narrowing narrowing;
  /// Whether the index's keys alone can answer the request, without reading documents.
  bool covering = false;
  /// Whether the index lacks the sort's order, so that the matches must be sorted in memory.
  bool sorts = false;
  /// How many rows its ranges have, if the planner had to know.
  std::optional<std::uint64_t> rows;
  /// Whether the index could give the right answer.
  bool usable = false;
  /// Why the index was not chosen, as `_explain` spells it.
  std::vector<std::string_view> reasons;

  IndexId id() const { return index != nullptr ? index->definition->id() : kAllDocsId; }
  bool is_text() const { return index != nullptr && index->kind == IndexKind::text; }
  /// The JSON index, or null for `_all_docs` and text indexes.
  const JsonIndex* json_index() const;
};

/// One index to read.
struct Step {
  /// The position of the index in `Plan::candidates`.
  std::size_t candidate = 0;
  /// The key ranges to scan, in ascending order. A text index has none.
  std::vector<KeyRange> ranges;
};

/// How to answer a request. It points into the request and the design documents that it was made from.
struct Plan {
  /// The selector's conjuncts, which the candidates' fits point into.
  Conjunction conjuncts;
  /// Every index that was considered, the best first.
  std::vector<Candidate> candidates;
  /// The indexes to read, in order. There are several when the branches of an `$or` need different indexes.
  std::vector<Step> steps;
  /// With several steps, the `$or` that was split and the step of each of its branches. A document is returned only by
  /// the step of its first matching branch.
  const Condition* branching = nullptr;
  std::vector<std::size_t> step_of_branch;
  std::vector<std::string> warnings;

  const Candidate& candidate_of(std::size_t step) const { return candidates[steps[step].candidate]; }
  std::vector<IndexId> index_ids() const;
  bool sorts() const { return candidate_of(0).sorts; }
  /// Whether the matches are exactly the rows that it scans, so that they can be counted or skipped without being read.
  bool is_exact(const FindRequest& request) const;
};

/// Chooses among `_all_docs` and the Mango indexes of `designs`. Whichever it chooses, the set of results is the
/// same, unless the request itself names a partial index. Throws a 400 if nothing can answer.
/// With a `source`, it passes over an index if another has far fewer rows to read.
Plan plan_query(const FindRequest& request, const DesignSet& designs, Budget& budget, RowSource* source = nullptr);

/// The scan of a candidate's ranges, in their order. The request must outlive it.
Scan scan_of(const FindRequest& request, const Candidate& candidate, std::vector<KeyRange> ranges);

/// Whether the index's rows alone can answer the request.
bool covers(const FindRequest& request, const JsonIndex& index);

/// The selector's conjuncts that can be decided from an index row's key and id, without reading the document.
Conjunction conditions_on_keys(const Predicate& predicate, const JsonIndex& index);

}  // namespace sectional::mango
