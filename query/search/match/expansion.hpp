#pragma once

#include <functional>
#include <memory>

#include "base/key_range.hpp"
#include "query/search/match/matcher.hpp"
#include "query/search/parse/term_pattern.hpp"

namespace sectional::search {

/// A run of neighbouring lists: the terms of a wildcard, the numbers of a range.
struct Expansion {
  /// What the lists' prefixes share. One more key part follows it, and then the id.
  std::string head;
  KeyRange rows;
  /// Picks lists by that part. Null takes them all.
  std::unique_ptr<TermPattern> pattern;
  /// Where there is no pattern, optionally another way to tell whether one document matches, at the cost of a look-up.
  std::function<bool(std::string_view id)> look_up;
};

/// Matches the documents of any of the lists. Their rows are not in id order, so it gathers and sorts the ids, as many
/// as fit in `memory_bytes`, and reads the lists again for the next ones. No number of lists is too large.
std::unique_ptr<Matcher> expansion_matcher(Expansion expansion, double boost, std::size_t memory_bytes,
                                           IndexReader& reader, Budget& budget);

}  // namespace sectional::search
