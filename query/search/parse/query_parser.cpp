#include "query/search/parse/query_parser.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "query/search/analysis/unicode.hpp"
#include "query/search/parse/query_scanner.hpp"
#include "query/search/parse/term_pattern.hpp"

namespace sectional::search {
namespace {

constexpr std::size_t kMaxQueryBytes = 100'000;
constexpr std::size_t kMaxDepth = 64;
constexpr double kMaxEdits = 2;
constexpr double kMaxSlop = 1e9;

enum class Presence { optional, required, prohibited };

struct Clause {
  Presence presence;
  /// Unset if the analyzer dropped all of the clause's words.
  std::optional<Query> query;
};

std::optional<Query> combine(std::vector<Clause> clauses) {
  std::erase_if(clauses, [](const Clause& clause) { return !clause.query; });
  if (clauses.empty()) return std::nullopt;
  if (clauses.size() == 1 && clauses[0].presence != Presence::prohibited) return std::move(clauses[0].query);
  BooleanQuery boolean;
  for (auto& [presence, query] : clauses) {
    auto& list = presence == Presence::optional   ? boolean.should
                 : presence == Presence::required ? boolean.must
                                                  : boolean.must_not;
    list.push_back(std::move(*query));
  }
  return Query{std::move(boolean)};
}

/// The range as numbers, or nothing unless each bound is a number or open.
std::optional<NumberRange> as_numbers(const QueryRange& range) {
  const NumberRange everything;
  const auto low = range.low ? parse_number(*range.low) : everything.low;
  const auto high = range.high ? parse_number(*range.high) : everything.high;
  if (!low || !high) return std::nullopt;
  return NumberRange{*low, *high, range.include_low, range.include_high};
}

/// Operators have no precedence in this syntax. `+` and `-` mark one clause, and `AND` requires both its neighbours.
class Parser {
 public:
  Parser(std::string_view text, const Analyzers& analyzers, Budget& budget)
      : scanner_(text), analyzers_(analyzers), budget_(budget) {}

  Query parse(const std::string& default_field) {
    auto query = clauses(default_field, 0);
    if (!scanner_.done()) scanner_.fail("this parenthesis was never opened");
    return query ? std::move(*query) : Query{BooleanQuery{}};
  }

 private:
  std::optional<Query> clauses(const std::string& field, std::size_t depth) {
    if (depth > kMaxDepth) scanner_.fail("groups nest more than " + std::to_string(kMaxDepth) + " deep");
    std::vector<Clause> list;
    do {
      budget_.spend();
      const bool joined = !list.empty() && take_conjunction();
      if (joined && list.back().presence == Presence::optional) list.back().presence = Presence::required;
      auto presence = take_modifier();
      if (joined && presence == Presence::optional) presence = Presence::required;
      if (auto query = clause(field, depth); query || list.empty()) list.push_back({presence, std::move(query)});
    } while (!scanner_.done() && !scanner_.sees(")"));
    return combine(std::move(list));
  }

  /// Consumes an `AND` or `OR` operator if one is next, and returns whether it was `AND`.
  bool take_conjunction() {
    if (scanner_.take_operator("OR") || scanner_.take_operator("||")) return false;
    return scanner_.take_operator("AND") || scanner_.take_operator("&&");
  }

  Presence take_modifier() {
    if (scanner_.take("+")) return Presence::required;
    if (scanner_.take("-") || scanner_.take("!") || scanner_.take_operator("NOT")) return Presence::prohibited;
    return Presence::optional;
  }

  std::optional<Query> clause(std::string field, std::size_t depth) {
    auto word = take_word();
    if (word && scanner_.take(":")) {
      field = std::move(word->text);
      if (field.size() > kMaxFieldNameBytes) scanner_.fail("a field's name is too long");
      word = take_word();
    }
    auto query = word ? word_query(field, *word) : enclosed_query(field, depth);
    const auto boost = scanner_.take_suffix('^', std::nullopt);
    if (query && boost) query->boost *= *boost;
    return query;
  }

  std::optional<QueryWord> take_word() {
    if (scanner_.sees("(") || scanner_.sees("\"") || scanner_.sees("[") || scanner_.sees("{") || scanner_.sees("/"))
      return std::nullopt;
    return scanner_.word();
  }

  std::optional<Query> enclosed_query(const std::string& field, std::size_t depth) {
    if (scanner_.sees("\"")) return phrase_query(field);
    if (scanner_.sees("/")) return regex_query(field);
    if (!scanner_.take("(")) return range_query(field, scanner_.range());
    auto group = clauses(field, depth + 1);
    if (!scanner_.take(")")) scanner_.fail_expecting(")");
    return group;
  }

  std::optional<Query> word_query(const std::string& field, const QueryWord& word) {
    const auto likeness = scanner_.take_suffix('~', kMaxEdits);
    if (word.has_wildcard) return wildcard_query(field, word.pattern);
    if (likeness) return fuzzy_query(field, word.text, *likeness);

    // A field's type is not declared, so a word that spells a number or a boolean looks for that too.
    std::vector<Clause> readings;
    if (const auto number = parse_number(word.text); number && std::isfinite(*number)) {
      readings.push_back({Presence::optional, leaf(NumberQuery{field, {*number, *number}})});
    }
    auto tokens = analyzers_.of(field).analyze(word.text, budget_);
    const bool is_boolean = word.text == "true" || word.text == "false";
    if (is_boolean && (tokens.empty() || tokens[0].term != word.text)) tokens.push_back({word.text});
    for (auto& token : tokens) {
      readings.push_back({Presence::optional, leaf(TermQuery{field, std::move(token.term)})});
    }
    return combine(std::move(readings));
  }

  Query wildcard_query(const std::string& field, const std::string& pattern) {
    if (pattern == "*") return field == "*" ? leaf(MatchAll{}) : leaf(ExistsQuery{field});
    if (pattern.starts_with('*') || pattern.starts_with('?')) scanner_.fail("a term must not start with * or ?");
    return leaf(WildcardQuery{field, analyzers_.of(field).normalize(pattern)});
  }

  Query regex_query(const std::string& field) {
    const auto written = scanner_.regular_expression();
    RegexQuery query{field, ""};
    // An escaped character keeps its case, since `\D` is not `\d`.
    for (std::size_t at = 0; at < written.size();) {
      const auto escape = std::min(written.find('\\', at), written.size());
      query.pattern += analyzers_.of(field).normalize(std::string_view(written).substr(at, escape - at));
      if (at = escape; at == written.size()) break;
      query.pattern += written[at++];
      put_character(query.pattern, next_character(written, at));
    }
    pattern_of(query);
    return leaf(std::move(query));
  }

  /// `likeness` is a number of edits or, if below 1, the fraction of the term that must stay unchanged.
  Query fuzzy_query(const std::string& field, const std::string& text, double likeness) {
    auto edits = likeness;
    if (likeness > 0 && likeness < 1) {
      edits = (1 - likeness) * static_cast<double>(character_count(text)) + 1e-9;
    } else if (likeness != std::floor(likeness)) {
      scanner_.fail("a number of edits must be whole");
    }
    const auto max_edits = static_cast<std::uint32_t>(std::min(edits, kMaxEdits));
    return leaf(FuzzyQuery{field, analyzers_.of(field).normalize(text), max_edits});
  }

  std::optional<Query> phrase_query(const std::string& field) {
    auto tokens = analyzers_.of(field).analyze(scanner_.quoted(), budget_);
    const auto slop = std::min(scanner_.take_suffix('~', 0).value_or(0), kMaxSlop);
    if (tokens.empty()) return std::nullopt;
    if (tokens.size() == 1) return leaf(TermQuery{field, std::move(tokens[0].term)});
    PhraseQuery phrase{field, {}, static_cast<std::uint32_t>(slop)};
    for (auto& token : tokens) phrase.words.push_back({std::move(token.term), token.position});
    return leaf(std::move(phrase), tokens.size());
  }

  Query range_query(const std::string& field, QueryRange range) {
    if (!range.low && !range.high) return leaf(ExistsQuery{field});
    if (const auto numbers = as_numbers(range)) return leaf(NumberQuery{field, *numbers});
    for (auto* bound : {&range.low, &range.high}) {
      if (*bound) *bound = analyzers_.of(field).normalize(**bound);
    }
    return leaf(TermRangeQuery{field, range.low, range.high, range.include_low, range.include_high});
  }

  template <class Node>
  Query leaf(Node node, std::size_t terms = 1) {
    terms_ += terms;
    if (terms_ > kMaxQueryTerms) scanner_.fail("a query may have at most " + std::to_string(kMaxQueryTerms) + " terms");
    return {std::move(node)};
  }

  QueryScanner scanner_;
  const Analyzers& analyzers_;
  Budget& budget_;
  std::size_t terms_ = 0;
};

}  // namespace

Query parse_query(std::string_view text, std::string_view default_field, const Analyzers& analyzers, Budget& budget) {
  if (text.size() > kMaxQueryBytes) {
    throw Error::bad_request("A search query may have at most " + std::to_string(kMaxQueryBytes) + " bytes.");
  }
  budget.spend(text.size() / 32);
  return Parser(text, analyzers, budget).parse(std::string(default_field));
}

NumberRange parse_number_range(std::string_view text) {
  QueryScanner scanner(text);
  if (!scanner.sees("[") && !scanner.sees("{")) scanner.fail_expecting("[ or {");
  const auto range = as_numbers(scanner.range());
  if (!range) scanner.fail("the bounds must be numbers");
  if (!scanner.done()) scanner.fail_expecting("the end");
  return *range;
}

}  // namespace sectional::search
