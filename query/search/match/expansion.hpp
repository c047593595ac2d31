#pragma once

#include <functional>
#include <memory>

#include "base/key_range.hpp"
#include "query/search/match/matcher.hpp"
#include "query/search/parse/term_pattern.hpp"

namespace sectional::search {

/// A run of adjacent posting lists that one query leaf expands to, such as a wildcard's terms or a range's numbers.
struct Expansion {
  /// The key prefix that all the lists share. It is followed by one more key part, such as the term, and then the id.
  std::string head;
  KeyRange rows;
  /// Selects lists by the key part after `head`. Null selects them all.
  std::unique_ptr<TermPattern> pattern;
  /// Optionally tests whether one document matches by a point look-up instead of a scan. Never set with `pattern`.
  std::function<bool(std::string_view id)> look_up;
};

/// Matches the documents of any of the lists. Their rows are not in id order, so it gathers and sorts the ids, as many
/// as fit in `memory_bytes`, and reads the lists again for the next ones. No number of lists is too large.
std::unique_ptr<Matcher> expansion_matcher(Expansion expansion, double boost, std::size_t memory_bytes,
                                           IndexReader& reader, Budget& budget);

}  // namespace sectional::search
