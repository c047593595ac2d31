#pragma once

#include <cstdint>
#include <vector>

#include "query/search/parse/query.hpp"

namespace sectional::search {

/// What BM25 knows of a term. Summed over the shards of a scope, so that scores don't depend on the shard count.
struct TermStatistics {
  TermQuery term;
  /// How many documents have the term.
  std::uint64_t documents = 0;
  /// How many documents have any term in the term's field, and how many terms they have there in total.
  std::uint64_t field_documents = 0;
  std::uint64_t field_length = 0;
};

/// Sorted by term, with each term once.
using Statistics = std::vector<TermStatistics>;

/// Which documents match, and how they score.
struct Matching {
  Query query;
  Statistics statistics;
  /// The memory that the query's wildcards, fuzzy terms and ranges share. With more matches than fit, they read their
  /// postings more than once.
  std::size_t expansion_bytes = 64 << 20;
};

/// The terms whose statistics the query's scores depend on, with nothing counted yet.
Statistics scored_terms(const Query& query);

/// The boost of a clause within one that has `outer`. It stays finite however boosts are nested.
double nested_boost(double outer, double own);

/// Okapi BM25 for a term, or for a phrase as if it were one term as rare as its words together.
class Bm25 {
 public:
  /// A term that `statistics` lacks adds nothing to the score.
  Bm25(const PhraseQuery& phrase, const Statistics& statistics);

  double score(double frequency, std::uint64_t field_length) const;

 private:
  double idf_ = 0;
  double average_length_ = 1;
};

}  // namespace sectional::search
