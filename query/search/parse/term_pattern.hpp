#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/budget.hpp"
#include "query/search/parse/query.hpp"

namespace sectional::search {

/// Picks terms out of a field's dictionary.
class TermPattern {
 public:
  struct Verdict {
    /// Above 0 for a match, and 1 for a perfect one.
    double score = 0;
    /// If not 0, no term that shares this many leading bytes with the tested term can match, so a scan may skip them.
    std::size_t dead_prefix = 0;
  };

  virtual ~TermPattern() = default;

  /// The prefix that every matching term starts with.
  virtual std::string_view prefix() const = 0;
  virtual Verdict match(std::string_view term, Budget& budget) const = 0;
};

std::unique_ptr<TermPattern> pattern_of(const WildcardQuery& query);
/// Throws a `bad_request` that says what is wrong with the expression, and where.
std::unique_ptr<TermPattern> pattern_of(const RegexQuery& query);
/// A match needs fewer edits than the shorter of the two terms has characters, and scores 1 - edits / that length.
std::unique_ptr<TermPattern> pattern_of(const FuzzyQuery& query);

}  // namespace sectional::search
