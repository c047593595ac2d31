#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/budget.hpp"
#include "query/index/index_reader.hpp"
#include "query/search/match/scoring.hpp"

namespace sectional::search {

/// Walks the documents that match a query, in id order. The ids passed to it must never decrease, and must not point
/// into a matcher.
class Matcher {
 public:
  virtual ~Matcher() = default;

  /// Moves to the first match whose id is not below `target`, unless it is there already. False if there is none.
  virtual bool seek(std::string_view target) = 0;
  /// The id of the current match, valid until the matcher moves.
  virtual std::string_view id() const = 0;
  /// The score of the match that `seek` or `probe` found last.
  virtual double score() = 0;

  /// Whether testing one document with `probe` may cost much less than finding the next match with `seek`.
  virtual bool prefers_probe() const { return false; }
  /// Whether the document `id`, which must be in the index, matches. Nothing if `seek` is the better way to find out.
  virtual std::optional<bool> probe(std::string_view /*id*/) { return std::nullopt; }
};

using Matchers = std::vector<std::unique_ptr<Matcher>>;

/// Matches the documents that match every `must` and no `must_not`, and if there is no `must`, some `should`.
std::unique_ptr<Matcher> boolean_matcher(Matchers must, Matchers should, Matchers must_not, Budget& budget);

/// The arguments must outlive the result.
std::unique_ptr<Matcher> make_matcher(const Matching& matching, IndexReader& reader, Budget& budget);

}  // namespace sectional::search
