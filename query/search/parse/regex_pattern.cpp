#include <algorithm>

#include "query/search/analysis/unicode.hpp"
#include "query/search/parse/regex_tree.hpp"
#include "query/search/parse/term_pattern.hpp"

namespace sectional::search {
namespace {

/// Follows all the ways through an expression at once, as sets of places in a term, and so never backtracks.
class RegexRun {
 public:
  /// Places between the term's characters, sorted and each once.
  using Places = std::vector<std::size_t>;

  RegexRun(std::string_view term, Budget& budget) : budget_(budget) {
    for (std::size_t at = 0; at < term.size();) {
      text_ += next_character(term, at);
      ends_.push_back(at);
    }
  }

  TermPattern::Verdict judge(const RegexNode& root) {
    const auto places = after(root, {0});
    if (!places.empty() && places.back() == text_.size()) return {1};
    // What follows the last character that was looked at cannot change the verdict, unless a match has ended there.
    const auto settled = std::max(furthest_, places.empty() ? 0 : places.back());
    return {0, settled < text_.size() ? ends_[settled] : 0};
  }

 private:
  using Kind = RegexNode::Kind;

  /// Where a match of `node` that starts at one of `from` can end.
  Places after(const RegexNode& node, Places from) {
    budget_.spend(1 + from.size() / 32);
    if (from.empty()) return from;
    Places ends;
    switch (node.kind) {
      case Kind::character:
        for (const auto place : from) {
          if (look_at(place) && is_among(node, text_[place])) ends.push_back(place + 1);
        }
        return ends;
      case Kind::sequence:
        for (const auto& part : node.parts) from = after(part, std::move(from));
        return from;
      case Kind::either:
        for (const auto& part : node.parts) ends = united(ends, after(part, from));
        return ends;
      case Kind::repeat:
        return after_repeat(node, std::move(from));
      default:
        for (const auto place : from) ends = united(ends, after_one(node, place));
        return ends;
    }
  }

  Places after_repeat(const RegexNode& node, Places from) {
    // After more rounds than there are characters, a further one changes nothing.
    for (auto left = std::min<std::uint64_t>(node.least, text_.size() + 1); left > 0; --left)
      from = after(node.parts.front(), std::move(from));
    auto ends = from;
    for (auto left = node.most - node.least; left > 0 && !from.empty(); --left) {
      from = after(node.parts.front(), std::move(from));
      std::erase_if(from, [&](std::size_t place) { return std::ranges::binary_search(ends, place); });
      ends = united(ends, from);
    }
    return ends;
  }

  /// For the kinds whose ends depend on which start they belong to.
  Places after_one(const RegexNode& node, std::size_t start) {
    if (node.kind == Kind::number) return after_number(node, start);
    Places ends;
    for (auto place = start; place <= text_.size(); ++place) ends.push_back(place);
    if (node.kind == Kind::complement) furthest_ = text_.size();
    for (const auto& part : node.parts) {
      const auto own = after(part, {start});
      std::erase_if(ends,
                    [&](std::size_t end) { return std::ranges::binary_search(own, end) != (node.kind == Kind::both); });
    }
    return ends;
  }

  Places after_number(const RegexNode& node, std::size_t start) {
    Places ends;
    std::uint64_t value = 0;
    for (auto at = start; value <= node.most && look_at(at) && text_[at] >= U'0' && text_[at] <= U'9'; ++at) {
      value = 10 * value + (text_[at] - U'0');
      const bool has_width = node.digits == 0 || node.digits == at + 1 - start;
      if (has_width && value >= node.least && value <= node.most) ends.push_back(at + 1);
    }
    return ends;
  }

  /// Whether there is a character at the place.
  bool look_at(std::size_t place) {
    furthest_ = std::max(furthest_, place);
    return place < text_.size();
  }

  static bool is_among(const RegexNode& node, char32_t character) {
    const auto has_it = [&](const auto& range) { return character >= range.first && character <= range.second; };
    return std::ranges::any_of(node.ranges, has_it) != node.is_negated;
  }

  Places united(const Places& a, const Places& b) {
    budget_.spend((a.size() + b.size()) / 64);
    Places both;
    std::ranges::set_union(a, b, std::back_inserter(both));
    return both;
  }

  Budget& budget_;
  std::u32string text_;
  /// The byte at which each character ends.
  std::vector<std::size_t> ends_;
  std::size_t furthest_ = 0;
};

class RegexPattern final : public TermPattern {
 public:
  explicit RegexPattern(std::string_view pattern) : root_(RegexNode::parse(pattern)) {
    if (root_.kind != RegexNode::Kind::sequence) return;
    for (const auto& part : root_.parts) {
      if (part.ranges.size() != 1 || part.is_negated || part.ranges[0].first != part.ranges[0].second) break;
      put_character(prefix_, part.ranges[0].first);
    }
  }

  std::string_view prefix() const override { return prefix_; }
  Verdict match(std::string_view term, Budget& budget) const override { return RegexRun(term, budget).judge(root_); }

 private:
  RegexNode root_;
  std::string prefix_;
};

}  // namespace

std::unique_ptr<TermPattern> pattern_of(const RegexQuery& query) {
  return std::make_unique<RegexPattern>(query.pattern);
}

}  // namespace sectional::search
