#include "query/search/match/score_bounds.hpp"

#include <algorithm>

#include "query/search/index/rows.hpp"

namespace sectional::search {
namespace {

/// Covers the rounding of a sum whose terms the matchers add in another order.
constexpr double kRoundingRoom = 1 + 1e-9;
/// So high that a score no longer grows with it.
constexpr double kSaturatedFrequency = 1e15;
/// With more terms than this, bounds cost more than they save.
constexpr std::size_t kMostBoundedTerms = 32;

/// The document ids that a run has of a list.
KeyRange ids_in(const SummarisedRun& run, std::string_view list) {
  KeyRange ids;
  if (run.begin.starts_with(list)) ids.begin = run.begin.substr(list.size());
  if (run.end && run.end->starts_with(list)) ids.end = run.end->substr(list.size());
  return ids;
}

}  // namespace

ScoreBounds::ScoreBounds(const Matching& matching, IndexReader& reader, Budget& budget)
    : reader_(reader), budget_(budget) {
  add(matching.query, 1, matching.statistics);
  // The commonest term has the shortest runs.
  std::ranges::stable_sort(terms_, std::greater(), &Scored::documents);
}

void ScoreBounds::add(const Query& query, double outer_boost, const Statistics& statistics) {
  const auto boost = nested_boost(outer_boost, query.boost);
  if (boost == 0) return;
  if (const auto* boolean = std::get_if<BooleanQuery>(&query.node)) {
    for (const auto& clause : boolean->must) add(clause, boost, statistics);
    for (const auto& clause : boolean->should) add(clause, boost, statistics);
    return;
  }
  ++leaves_;
  PhraseQuery phrase;
  if (const auto* term = std::get_if<TermQuery>(&query.node)) phrase = {term->field, {{term->term}}};
  if (const auto* words = std::get_if<PhraseQuery>(&query.node)) phrase = *words;
  if (phrase.words.empty()) return void(constant_ += boost);
  const TermQuery first{phrase.field, phrase.words.front().term};
  const auto known = std::ranges::find(statistics, first, &TermStatistics::term);
  terms_.push_back({list_prefix(RowKind::term, first.field, first.term), Bm25(phrase, statistics), boost,
                    phrase.slop > 0, known == statistics.end() ? 0 : known->documents});
}

double ScoreBounds::bound_of(const Scored& term, std::string_view reduction) {
  summary_.boost = 0;
  summary_.impacts.clear();
  summary_.add(reduction);
  double best = 0;
  for (const auto& [frequency, field_length] : summary_.impacts) {
    best = std::max(
        best, term.bm25.score(term.is_loose ? kSaturatedFrequency : static_cast<double>(frequency), field_length));
  }
  // The same product as a matcher's, so that a tie is recognised as one.
  return term.boost * summary_.boost * best;
}

double ScoreBounds::bound_of(const Scored& term, const KeyRange& ids) {
  const KeyRange rows{term.list + ids.begin, ids.end ? term.list + *ids.end : key_after_prefix(term.list)};
  double best = 0;
  reader_.visit_summaries(rows, [&](const SummarisedRun& run) {
    if (!run.is_chunk && !run.lies_within(rows)) return true;
    best = std::max(best, bound_of(term, run.reduction));
    return false;
  });
  return best;
}

std::optional<double> ScoreBounds::constant_bound() const {
  return terms_.empty() ? std::optional(leaves_ > 1 ? constant_ * kRoundingRoom : constant_) : std::nullopt;
}

void ScoreBounds::visit(const IsPromising& is_promising, const std::function<void(const KeyRange& ids)>& read) {
  if (terms_.empty() || terms_.size() > kMostBoundedTerms) return read(KeyRange::all());
  const auto& lead = terms_.front();
  bool has_runs = false;
  reader_.visit_summaries(KeyRange::with_prefix(lead.list), [&](const SummarisedRun& run) {
    has_runs = true;
    budget_.spend(terms_.size());
    const auto ids = ids_in(run, lead.list);
    auto bound = constant_ + bound_of(lead, run.reduction);
    for (const auto& term : std::span(terms_).subspan(1)) bound += bound_of(term, ids);
    if (!is_promising(ids, leaves_ > 1 ? bound * kRoundingRoom : bound)) return false;
    if (run.is_chunk) read(ids);
    return true;
  });
  if (!has_runs) read(KeyRange::all());
}

}  // namespace sectional::search
