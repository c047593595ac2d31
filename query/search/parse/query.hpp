#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

// A search query as a tree. Its terms are final: whoever builds it has already passed text through the analyzer.
// Terms and phrases score by BM25, fuzzy terms by their likeness, and every other leaf scores 1.

namespace sectional::search {

/// The most leaves and phrase words in one query.
inline constexpr std::size_t kMaxQueryTerms = 1024;

struct Query;

struct MatchAll {};

struct TermQuery {
  std::string field;
  std::string term;

  auto operator<=>(const TermQuery&) const = default;
};

struct PhraseWord {
  std::string term;
  std::uint32_t position = 0;
};

struct PhraseQuery {
  std::string field;
  /// The phrase's words in order of position. There is at least one.
  std::vector<PhraseWord> words;
  /// How far the words may have moved against each other. Swapping two neighbours takes 2.
  std::uint32_t slop = 0;
};

struct NumberRange {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool include_low = true;
  bool include_high = true;

  bool contains(double number) const {
    return (include_low ? number >= low : number > low) && (include_high ? number <= high : number < high);
  }
};

/// Documents with a number in the range. Equal bounds match exactly one number.
struct NumberQuery {
  std::string field;
  NumberRange range;
};

/// Documents with a term in the range. Terms compare by code point, and a missing bound leaves that end open.
struct TermRangeQuery {
  std::string field;
  std::optional<std::string> low;
  std::optional<std::string> high;
  bool include_low = true;
  bool include_high = true;
};

struct WildcardQuery {
  std::string field;
  /// `*` stands for any characters and `?` for one. A backslash makes the next character literal.
  std::string pattern;
};

struct RegexQuery {
  std::string field;
  /// A regular expression in Lucene's syntax, which a whole term must match.
  std::string pattern;
};

struct FuzzyQuery {
  std::string field;
  std::string term;
  /// An edit inserts, deletes or replaces a character, or swaps two neighbours.
  std::uint32_t max_edits = 2;
};

/// Documents that indexed any value under this field name.
struct ExistsQuery {
  std::string field;
};

/// Documents with this string, exactly as it was given, as a facet.
struct FacetQuery {
  std::string field;
  std::string value;
};

/// A match has every `must` and no `must_not`, and if there is no `must`, some `should`. So without `must` and
/// `should` nothing matches: to negate, add a `MatchAll`. The score is the sum over the clauses that match.
struct BooleanQuery {
  std::vector<Query> must;
  std::vector<Query> should;
  std::vector<Query> must_not;
};

struct Query {
  std::variant<MatchAll, TermQuery, PhraseQuery, NumberQuery, TermRangeQuery, WildcardQuery, FuzzyQuery, ExistsQuery,
               FacetQuery, BooleanQuery, RegexQuery>
      node;
  /// Multiplies the score. 0 makes a pure filter, which is cheaper.
  double boost = 1;
};

/// Calls `visit(leaf, boost)` for each leaf. `boost` is the product of the boosts from the root down to the leaf, or
/// nothing under a `must_not`.
template <class Visit>
void for_each_leaf(const Query& query, const Visit& visit, std::optional<double> boost = 1) {
  if (boost) *boost *= query.boost;
  const auto* boolean = std::get_if<BooleanQuery>(&query.node);
  if (boolean == nullptr) return visit(query, boost);
  for (const auto& clause : boolean->must) for_each_leaf(clause, visit, boost);
  for (const auto& clause : boolean->should) for_each_leaf(clause, visit, boost);
  for (const auto& clause : boolean->must_not) for_each_leaf(clause, visit, std::nullopt);
}

}  // namespace sectional::search
