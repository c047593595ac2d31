#include "query/search/match/matcher.hpp"

#include <algorithm>

#include "query/search/index/rows.hpp"
#include "query/search/match/expansion.hpp"
#include "query/search/match/list_cursor.hpp"
#include "query/search/match/phrase.hpp"

namespace sectional::search {
namespace {

/// The documents of one list, all with one score.
class ListMatcher : public Matcher {
 public:
  ListMatcher(IndexReader& reader, std::string prefix, double boost)
      : list_(reader, std::move(prefix)), boost_(boost) {}

  bool seek(std::string_view target) override { return list_.seek(target); }
  std::string_view id() const override { return list_.id(); }
  double score() override { return boost_; }

 protected:
  std::string_view value() const { return list_.value(); }

 private:
  ListCursor list_;
  double boost_;
};

class EveryDocumentMatcher final : public ListMatcher {
 public:
  EveryDocumentMatcher(IndexReader& reader, double boost)
      : ListMatcher(reader, list_prefix(RowKind::document), boost) {}

  bool prefers_probe() const override { return true; }
  std::optional<bool> probe(std::string_view /*id*/) override { return true; }
};

class TermMatcher final : public ListMatcher {
 public:
  TermMatcher(const TermQuery& query, double boost, const Statistics& statistics, IndexReader& reader)
      : ListMatcher(reader, list_prefix(RowKind::term, query.field, query.term), boost),
        bm25_({query.field, {{query.term}}}, statistics) {}

  double score() override {
    const auto posting = Posting::decode(value());
    return ListMatcher::score() * posting.boost *
           bm25_.score(static_cast<double>(posting.frequency), posting.field_length);
  }

 private:
  Bm25 bm25_;
};

class PhraseMatcher final : public Matcher {
 public:
  PhraseMatcher(const PhraseQuery& query, double boost, const Statistics& statistics, IndexReader& reader,
                Budget& budget)
      : finder_(query), bm25_(query, statistics), boost_(boost), budget_(budget) {
    for (const auto& word : query.words)
      words_.emplace_back(reader, list_prefix(RowKind::term, query.field, word.term));
  }

  bool seek(std::string_view target) override {
    if (frequency_ > 0 && id_ >= target) return true;
    frequency_ = 0;
    for (id_ = std::max(target, std::string_view(id_)); align_words(); id_ += '\0') {
      count_occurrences();
      if (frequency_ > 0) return true;
    }
    return false;
  }

  std::string_view id() const override { return id_; }

  double score() override {
    const auto posting = Posting::decode(words_.front().value());
    return boost_ * posting.boost * bm25_.score(frequency_, posting.field_length);
  }

 private:
  /// Moves `id_` to the next document that has every word.
  bool align_words() {
    for (std::size_t agreeing = 0, word = 0; agreeing < words_.size(); word = (word + 1) % words_.size()) {
      if (!words_[word].seek(id_)) return false;
      agreeing = words_[word].id() == id_ ? agreeing + 1 : 1;
      id_ = words_[word].id();
    }
    return true;
  }

  /// Adds the phrase's occurrences in the current document to `frequency_`. A looser occurrence counts for less.
  void count_occurrences() {
    for (std::size_t word = 0; word < words_.size(); ++word) {
      budget_.spend(words_[word].value().size() / 128);
      Posting::decode(words_[word].value()).read_positions(finder_.positions(word));
    }
    finder_.find(budget_, [&](auto /*positions*/, auto spread) { frequency_ += 1 / static_cast<double>(1 + spread); });
  }

  std::vector<ListCursor> words_;
  PhraseFinder finder_;
  Bm25 bm25_;
  double boost_;
  Budget& budget_;
  std::string id_;
  double frequency_ = 0;
};

/// The rows of the lists whose last key part lies in the range, or is truncated so that it might.
KeyRange rows_between(RowKind kind, const TermRangeQuery& range) {
  const auto head = list_prefix(kind, range.field);
  const auto edge = [&](const std::string& bound, bool is_low, bool included) {
    const bool exact = bound.size() <= kMaxKeyPart;
    const auto prefix = exact ? list_prefix(kind, range.field, bound) : partial_prefix(head, bound);
    return (included || !exact) == is_low ? prefix : *key_after_prefix(prefix);
  };
  auto rows = KeyRange::with_prefix(head);
  if (range.low) rows.begin = edge(*range.low, true, range.include_low);
  if (range.high) rows.end = edge(*range.high, false, range.include_high);
  return rows.empty() ? KeyRange::none() : rows;
}

bool has_number(IndexReader& reader, std::string_view id, const NumberQuery& query) {
  const auto row = reader.get(list_prefix(RowKind::document).append(id)).value_or("");
  std::vector<DocumentValue> values;
  DocumentValue::decode_all(row, values);
  return std::ranges::any_of(values, [&](const DocumentValue& value) {
    return value.kind == DocumentValue::Kind::number && value.field == query.field &&
           query.range.contains(decode_number(value.bytes));
  });
}

class MatcherBuilder {
 public:
  using Result = std::unique_ptr<Matcher>;

  MatcherBuilder(const Matching& matching, IndexReader& reader, Budget& budget)
      : statistics_(matching.statistics), reader_(reader), budget_(budget) {
    std::size_t expansions = 0;
    for_each_leaf(matching.query, [&](const Query& leaf, auto /*boost*/) {
      expansions +=
          std::holds_alternative<TermQuery>(leaf.node) || std::holds_alternative<PhraseQuery>(leaf.node) ? 0 : 1;
    });
    expansion_bytes_ = matching.expansion_bytes / std::max<std::size_t>(expansions, 1);
  }

  Result build(const Query& query, double outer_boost) {
    budget_.spend();
    const auto boost = nested_boost(outer_boost, query.boost);
    return std::visit([&](const auto& node) { return make(node, boost); }, query.node);
  }

 private:
  Result make(const MatchAll& /*query*/, double boost) {
    return std::make_unique<EveryDocumentMatcher>(reader_, boost);
  }

  Result make(const TermQuery& query, double boost) {
    return std::make_unique<TermMatcher>(query, boost, statistics_, reader_);
  }

  Result make(const PhraseQuery& query, double boost) {
    return std::make_unique<PhraseMatcher>(query, boost, statistics_, reader_, budget_);
  }

  Result make(const FacetQuery& query, double boost) {
    return list(list_prefix(RowKind::facet, query.field, query.value), boost);
  }

  Result make(const ExistsQuery& query, double boost) { return list(list_prefix(RowKind::field, query.field), boost); }

  Result make(const NumberQuery& query, double boost) {
    const auto& range = query.range;
    if (range.low == range.high && range.contains(range.low)) {
      return list(list_prefix(RowKind::number, query.field, encode_number(range.low)), boost);
    }
    const TermRangeQuery encoded{query.field, encode_number(range.low), encode_number(range.high), range.include_low,
                                 range.include_high};
    const auto look_up = [&reader = reader_, &query](std::string_view id) { return has_number(reader, id, query); };
    return expand({list_prefix(RowKind::number, query.field), rows_between(RowKind::number, encoded), nullptr, look_up},
                  boost);
  }

  Result make(const TermRangeQuery& query, double boost) {
    return expand({list_prefix(RowKind::term, query.field), rows_between(RowKind::term, query)}, boost);
  }

  Result make(const WildcardQuery& query, double boost) {
    return expand_pattern(query.field, pattern_of(query), boost);
  }
  Result make(const RegexQuery& query, double boost) { return expand_pattern(query.field, pattern_of(query), boost); }
  Result make(const FuzzyQuery& query, double boost) { return expand_pattern(query.field, pattern_of(query), boost); }

  Result make(const BooleanQuery& query, double boost) {
    const auto build_all = [&](const std::vector<Query>& clauses) {
      Matchers matchers;
      for (const auto& clause : clauses) matchers.push_back(build(clause, boost));
      return matchers;
    };
    return boolean_matcher(build_all(query.must), build_all(query.should), build_all(query.must_not), budget_);
  }

  Result list(std::string prefix, double boost) {
    return std::make_unique<ListMatcher>(reader_, std::move(prefix), boost);
  }

  Result expand_pattern(std::string_view field, std::unique_ptr<TermPattern> pattern, double boost) {
    const auto head = list_prefix(RowKind::term, field);
    auto rows = KeyRange::with_prefix(partial_prefix(head, pattern->prefix()));
    return expand({head, std::move(rows), std::move(pattern)}, boost);
  }

  Result expand(Expansion expansion, double boost) {
    return expansion_matcher(std::move(expansion), boost, expansion_bytes_, reader_, budget_);
  }

  const Statistics& statistics_;
  IndexReader& reader_;
  Budget& budget_;
  std::size_t expansion_bytes_;
};

}  // namespace

std::unique_ptr<Matcher> make_matcher(const Matching& matching, IndexReader& reader, Budget& budget) {
  return MatcherBuilder(matching, reader, budget).build(matching.query, 1);
}

}  // namespace sectional::search
