#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/json/json_view.hpp"
#include "query/search/analysis/analyzer.hpp"
#include "query/search/parse/query.hpp"
#include "query/search/parse/term_pattern.hpp"

namespace sectional::search {

struct HighlightStyle {
  /// If either tag has a `<`, fragments are taken to be HTML, and the document's text in them is escaped.
  std::string pre_tag = "<em>";
  std::string post_tag = "</em>";
  std::size_t max_fragments = 1;
  /// The most characters of document text in a fragment. A single longer word is kept whole. 0 takes whole values.
  std::size_t fragment_size = 100;
};

/// Marks the words of one field that a parsed query looks for.
class Highlighter {
 public:
  /// The arguments must outlive this.
  Highlighter(const Query& query, std::string_view field, const Analyzer& analyzer, const HighlightStyle& style);

  /// The fragments with the most marks, best first. `stored` is the field's stored value or array of values.
  std::vector<std::string> fragments(JsonView stored, Budget& budget) const;

 private:
  void add_leaf(const Query& leaf, std::string_view field);
  bool wants(const std::string& term, Budget& budget) const;
  /// Whether each token is to be marked.
  std::vector<bool> mark(const std::vector<Token>& tokens, Budget& budget) const;

  const Analyzer& analyzer_;
  const HighlightStyle& style_;
  std::set<std::string_view> terms_;
  std::vector<const TermRangeQuery*> ranges_;
  std::vector<std::unique_ptr<TermPattern>> patterns_;
  std::vector<const PhraseQuery*> phrases_;
};

}  // namespace sectional::search
