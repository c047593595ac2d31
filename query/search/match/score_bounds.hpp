#pragma once

#include <functional>
#include <string>
#include <vector>

#include "query/index/index_reader.hpp"
#include "query/search/index/row_summary.hpp"
#include "query/search/match/scoring.hpp"

namespace sectional::search {

/// Says, from the summaries of its terms' postings, what score a query cannot exceed within a range of document ids.
/// This is the idea of block-max WAND, with the summary tree's runs as blocks of several sizes.
class ScoreBounds {
 public:
  /// The arguments must outlive it.
  ScoreBounds(const Matching& matching, IndexReader& reader, Budget& budget);

  /// Whether a document from the start of `ids` on, with a score of at most `bound`, could still be wanted.
  using IsPromising = std::function<bool(const KeyRange& ids, double bound)>;

  /// Calls `read`, in order, for ranges of ids that together have all the promising documents. It may have to read
  /// others too.
  void visit(const IsPromising& is_promising, const std::function<void(const KeyRange& ids)>& read);

  /// The most that any document scores, if that is known without a summary.
  std::optional<double> constant_bound() const;

 private:
  /// A term, or a phrase as its first word.
  struct Scored {
    std::string list;
    Bm25 bm25;
    double boost = 1;
    /// Whether the words of a phrase may occur together more often than the first does.
    bool is_loose = false;
    std::uint64_t documents = 0;
  };

  void add(const Query& query, double outer_boost, const Statistics& statistics);
  double bound_of(const Scored& term, std::string_view reduction);
  double bound_of(const Scored& term, const KeyRange& ids);

  IndexReader& reader_;
  Budget& budget_;
  std::vector<Scored> terms_;
  /// The sum of the boosts of the other leaves.
  double constant_ = 0;
  std::size_t leaves_ = 0;
  RowSummary summary_;
};

}  // namespace sectional::search
