#include "query/search/highlighter.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "query/search/analysis/unicode.hpp"
#include "query/search/match/phrase.hpp"

namespace sectional::search {
namespace {

struct Fragment {
  std::size_t marks = 0;
  std::string text;
};

template <class Node>
const Node* node_in_field(const Query& leaf, std::string_view field) {
  const auto* node = std::get_if<Node>(&leaf.node);
  return node != nullptr && node->field == field ? node : nullptr;
}

bool contains(const TermRangeQuery& range, const std::string& term) {
  return (!range.low || (range.include_low ? term >= *range.low : term > *range.low)) &&
         (!range.high || (range.include_high ? term <= *range.high : term < *range.high));
}

void put_html(std::string& out, std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr std::array kEntities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  for (const char next : text) {
    const auto special = kSpecial.find(next);
    out += special == std::string_view::npos ? std::string_view(&next, 1) : kEntities.at(special);
  }
}

/// The words from `first` up to but not including `last`, and the bytes of text that go with them.
struct Extent {
  std::size_t first = 0;
  std::size_t last = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Grows a fragment around one word, by two words after it for each one before, and takes no word before `floor`.
Extent extent_around(std::string_view text, std::span<const Token> tokens, std::size_t word, std::size_t floor,
                     std::size_t size) {
  if (size == 0) return {0, tokens.size(), 0, text.size()};
  Extent extent{word, word + 1, tokens[word].begin, tokens[word].end};
  auto used = character_count(text.substr(extent.begin, extent.end - extent.begin));
  const auto claim = [&](std::size_t begin, std::size_t end) {
    // No character has more than four bytes, so a long stretch is refused without reading it.
    const auto wanted = (end - begin) / 4 > size ? size + 1 : character_count(text.substr(begin, end - begin));
    if (begin == end || used + wanted > size) return false;
    used += wanted;
    extent.begin = std::min(extent.begin, begin);
    extent.end = std::max(extent.end, end);
    return true;
  };
  const auto grow_forward = [&] {
    if (extent.last == tokens.size()) return claim(extent.end, text.size());
    if (!claim(extent.end, tokens[extent.last].end)) return false;
    ++extent.last;
    return true;
  };
  const auto grow_backward = [&] {
    if (extent.first == 0) return claim(0, extent.begin);
    if (extent.first == floor || !claim(tokens[extent.first - 1].begin, extent.begin)) return false;
    --extent.first;
    return true;
  };
  for (bool grew = true; grew;) {
    grew = grow_forward();
    grew = grow_forward() || grew;
    grew = grow_backward() || grew;
  }
  return extent;
}

Fragment render(std::string_view text, std::span<const Token> tokens, const std::vector<bool>& marked,
                const Extent& extent, const HighlightStyle& style) {
  const bool is_html = (style.pre_tag + style.post_tag).find('<') != std::string::npos;
  Fragment fragment;
  auto copied = extent.begin;
  const auto copy_to = [&](std::size_t end) {
    const auto piece = text.substr(copied, end - copied);
    if (is_html) {
      put_html(fragment.text, piece);
    } else {
      fragment.text += piece;
    }
    copied = end;
  };
  for (auto word = extent.first; word < extent.last; ++word) {
    if (!marked[word]) continue;
    ++fragment.marks;
    copy_to(tokens[word].begin);
    fragment.text += style.pre_tag;
    copy_to(tokens[word].end);
    fragment.text += style.post_tag;
  }
  copy_to(extent.end);
  return fragment;
}

void keep_best(std::vector<Fragment>& best, Fragment fragment, std::size_t limit) {
  const auto place = std::ranges::upper_bound(best, fragment.marks, std::ranges::greater{}, &Fragment::marks);
  best.insert(place, std::move(fragment));
  if (best.size() > limit) best.pop_back();
}

}  // namespace

Highlighter::Highlighter(const Query& query, std::string_view field, const Analyzer& analyzer,
                         const HighlightStyle& style)
    : analyzer_(analyzer), style_(style) {
  for_each_leaf(query, [&](const Query& leaf, std::optional<double> boost) {
    if (boost) add_leaf(leaf, field);
  });
}

std::vector<std::string> Highlighter::fragments(JsonView stored, Budget& budget) const {
  std::vector<Fragment> best;
  const auto add_value = [&](JsonView value) {
    if (!value.is_string()) return;
    const auto text = value.as_string();
    const auto tokens = analyzer_.analyze(text, budget);
    const auto marked = mark(tokens, budget);
    for (std::size_t word = 0, floor = 0; word < tokens.size(); word = std::max(word + 1, floor)) {
      if (!marked[word]) continue;
      const auto extent = extent_around(text, tokens, word, floor, style_.fragment_size);
      budget.spend(extent.last - extent.first);
      keep_best(best, render(text, tokens, marked, extent, style_), style_.max_fragments);
      floor = extent.last;
    }
  };
  add_value(stored);
  for (const auto value : stored.elements()) add_value(value);

  std::vector<std::string> texts;
  texts.reserve(best.size());
  for (auto& fragment : best) texts.push_back(std::move(fragment.text));
  return texts;
}

void Highlighter::add_leaf(const Query& leaf, std::string_view field) {
  if (const auto* term = node_in_field<TermQuery>(leaf, field)) terms_.insert(term->term);
  if (const auto* range = node_in_field<TermRangeQuery>(leaf, field)) ranges_.push_back(range);
  if (const auto* wildcard = node_in_field<WildcardQuery>(leaf, field)) patterns_.push_back(pattern_of(*wildcard));
  if (const auto* regex = node_in_field<RegexQuery>(leaf, field)) patterns_.push_back(pattern_of(*regex));
  if (const auto* fuzzy = node_in_field<FuzzyQuery>(leaf, field)) patterns_.push_back(pattern_of(*fuzzy));
  if (const auto* phrase = node_in_field<PhraseQuery>(leaf, field)) phrases_.push_back(phrase);
}

bool Highlighter::wants(const std::string& term, Budget& budget) const {
  budget.spend(patterns_.size() + ranges_.size() / 32);
  return terms_.contains(term) ||
         std::ranges::any_of(ranges_, [&](const auto* range) { return contains(*range, term); }) ||
         std::ranges::any_of(patterns_, [&](const auto& pattern) { return pattern->match(term, budget).score > 0; });
}

std::vector<bool> Highlighter::mark(const std::vector<Token>& tokens, Budget& budget) const {
  std::vector<bool> marked(tokens.size());
  for (std::size_t word = 0; word < tokens.size(); ++word) marked[word] = wants(tokens[word].term, budget);
  for (const auto* phrase : phrases_) {
    PhraseFinder finder(*phrase);
    for (std::size_t word = 0; word < phrase->words.size(); ++word) {
      budget.spend(tokens.size() / 128);
      for (const auto& token : tokens) {
        if (token.term == phrase->words[word].term) finder.positions(word).push_back(token.position);
      }
    }
    finder.find(budget, [&](std::span<const std::uint32_t> positions, auto /*spread*/) {
      for (const auto position : positions) {
        const auto token = std::ranges::lower_bound(tokens, position, {}, &Token::position);
        marked[static_cast<std::size_t>(token - tokens.begin())] = true;
      }
    });
  }
  return marked;
}

}  // namespace sectional::search
