#include "query/search/match/scoring.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace sectional::search {
namespace {

/// BM25's k1: how soon repeats of a term stop adding to the score.
constexpr double kSaturation = 1.2;
/// BM25's b: how much a long field is held against a match.
constexpr double kLengthWeight = 0.75;

}  // namespace

Statistics scored_terms(const Query& query) {
  std::set<TermQuery> terms;
  for_each_leaf(query, [&](const Query& leaf, std::optional<double> boost) {
    if (boost.value_or(0) == 0) return;
    if (const auto* term = std::get_if<TermQuery>(&leaf.node)) terms.insert(*term);
    if (const auto* phrase = std::get_if<PhraseQuery>(&leaf.node)) {
      for (const auto& word : phrase->words) terms.insert({phrase->field, word.term});
    }
  });
  Statistics statistics;
  for (const auto& term : terms) statistics.push_back({term});
  return statistics;
}

double nested_boost(double outer, double own) {
  constexpr double kMaxBoost = 1e30;
  return outer == 0 ? 0 : std::min(outer * own, kMaxBoost);
}

Bm25::Bm25(const PhraseQuery& phrase, const Statistics& statistics) {
  for (const auto& word : phrase.words) {
    const TermQuery term{phrase.field, word.term};
    const auto found = std::ranges::lower_bound(statistics, term, {}, &TermStatistics::term);
    if (found == statistics.end() || found->term != term) continue;
    const auto with_term = static_cast<double>(found->documents);
    const auto with_field = std::max(static_cast<double>(found->field_documents), with_term);
    idf_ += std::log1p((with_field - with_term + 0.5) / (with_term + 0.5));
    if (found->field_length > 0 && with_field > 0)
      average_length_ = static_cast<double>(found->field_length) / with_field;
  }
}

double Bm25::score(double frequency, std::uint64_t field_length) const {
  const auto length = 1 - kLengthWeight + kLengthWeight * static_cast<double>(field_length) / average_length_;
  return idf_ * frequency * (kSaturation + 1) / (frequency + kSaturation * length);
}

}  // namespace sectional::search
