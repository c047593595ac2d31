#include "query/search/parse/regex_tree.hpp"

#include <algorithm>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"
#include "query/search/analysis/unicode.hpp"

namespace sectional::search {
namespace {

using NodeKind = RegexNode::Kind;
using CharacterRanges = std::vector<std::pair<char32_t, char32_t>>;

constexpr std::size_t kMostRegexBytes = 1000;
constexpr std::size_t kMostRegexDepth = 32;
constexpr char32_t kLastCharacter = 0x10FFFF;

RegexNode node_of(NodeKind kind, RegexNode part) {
  RegexNode node{kind};
  node.parts.push_back(std::move(part));
  return node;
}

RegexNode one_of(CharacterRanges ranges, bool is_negated = false) {
  return {.kind = NodeKind::character, .ranges = std::move(ranges), .is_negated = is_negated};
}

RegexNode repeated(RegexNode part, std::uint64_t least, std::uint64_t most) {
  auto node = node_of(NodeKind::repeat, std::move(part));
  node.least = least;
  node.most = most;
  return node;
}

/// The characters of `\d`, `\s` or `\w`, or with a capital letter all others. Empty for any other letter.
CharacterRanges class_of(char32_t letter) {
  const bool is_capital = letter >= U'A' && letter <= U'Z';
  const auto small = is_capital ? letter - U'A' + U'a' : letter;
  CharacterRanges ranges;
  if (small == U'd') ranges = {{U'0', U'9'}};
  if (small == U's') ranges = {{U'\t', U'\n'}, {U'\r', U'\r'}, {U' ', U' '}};
  if (small == U'w') ranges = {{U'0', U'9'}, {U'A', U'Z'}, {U'_', U'_'}, {U'a', U'z'}};
  if (!is_capital || ranges.empty()) return ranges;
  CharacterRanges others{{0, kLastCharacter}};
  for (const auto& [first, last] : ranges) {
    others.back().second = first - 1;
    others.emplace_back(last + 1, kLastCharacter);
  }
  return others;
}

/// From the loosest to the tightest, the operators are `|`, `&`, a sequence, the repeats, and `~`.
class RegexParser {
 public:
  explicit RegexParser(std::string_view text) : text_(text) {}

  RegexNode parse() {
    if (text_.size() > kMostRegexBytes) fail("it is longer than " + std::to_string(kMostRegexBytes) + " bytes");
    auto node = alternatives(0);
    if (!done()) fail("this parenthesis was never opened");
    return node;
  }

 private:
  bool done() const { return at_ == text_.size(); }
  bool sees(std::string_view symbols) const { return !done() && symbols.find(text_[at_]) != std::string_view::npos; }
  bool take(char symbol) {
    if (done() || text_[at_] != symbol) return false;
    ++at_;
    return true;
  }
  void expect(char symbol) {
    if (!take(symbol)) fail(std::string("expected ") + symbol);
  }
  char32_t character() {
    if (done()) fail("it ends too early");
    return next_character(text_, at_);
  }
  void check_depth(std::size_t depth) const {
    if (depth > kMostRegexDepth) fail("it nests more than " + std::to_string(kMostRegexDepth) + " deep");
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw Error::bad_request("Cannot parse the regular expression '" + excerpt(text_) + "' at character " +
                             std::to_string(character_count(text_.substr(0, at_)) + 1) + ": " + problem + ".");
  }

  template <class Part>
  RegexNode joined(NodeKind kind, char symbol, Part part) {
    auto node = node_of(kind, part());
    while (take(symbol)) node.parts.push_back(part());
    return node.parts.size() == 1 ? std::move(node.parts.front()) : std::move(node);
  }

  RegexNode alternatives(std::size_t depth) {
    return joined(NodeKind::either, '|', [&] { return joined(NodeKind::both, '&', [&] { return sequence(depth); }); });
  }

  RegexNode sequence(std::size_t depth) {
    RegexNode node;
    while (!done() && !sees("|&)")) node.parts.push_back(repeats(depth));
    return node;
  }

  RegexNode repeats(std::size_t depth) {
    auto node = single(depth);
    for (; sees("?*+{"); check_depth(++depth)) {
      const auto symbol = text_[at_++];
      std::uint64_t least = symbol == '+' ? 1 : 0;
      auto most = symbol == '?' ? 1 : RegexNode::kUnbounded;
      if (symbol == '{') {
        least = number();
        most = !take(',') ? least : sees("}") ? RegexNode::kUnbounded : number();
        expect('}');
        if (least > most) fail("a repeat's bounds are out of order");
      }
      node = repeated(std::move(node), least, most);
    }
    return node;
  }

  std::uint64_t number() {
    const auto start = at_;
    while (sees("0123456789")) ++at_;
    const auto parsed = parse_integer<std::uint32_t>(text_.substr(start, at_ - start));
    if (!parsed) fail("expected a whole number below 2^32");
    return *parsed;
  }

  RegexNode single(std::size_t depth) {
    check_depth(depth);
    if (take('~')) return node_of(NodeKind::complement, single(depth + 1));
    if (take('.')) return one_of({}, true);
    if (take('#')) return one_of({});
    if (take('@')) return repeated(one_of({}, true), 0, RegexNode::kUnbounded);
    if (take('[')) return character_class();
    if (take('<')) return interval();
    if (take('(')) {
      auto group = alternatives(depth + 1);
      expect(')');
      return group;
    }
    if (!take('"')) return one_of(literal());
    RegexNode quoted;
    while (!take('"')) {
      const auto next = character();
      quoted.parts.push_back(one_of({{next, next}}));
    }
    return quoted;
  }

  /// One character, or the class that an escape names.
  CharacterRanges literal() {
    const bool is_escaped = take('\\');
    const auto next = character();
    auto ranges = is_escaped ? class_of(next) : CharacterRanges();
    if (ranges.empty()) ranges.emplace_back(next, next);
    return ranges;
  }

  RegexNode character_class() {
    auto node = one_of({}, take('^'));
    do {
      auto ranges = literal();
      if (auto& [first, last] = ranges.front(); first == last && !text_.substr(at_).starts_with("-]") && take('-')) {
        last = literal().front().first;
        if (last < first) fail("a range's bounds are out of order");
      }
      node.ranges.insert(node.ranges.end(), ranges.begin(), ranges.end());
    } while (!take(']'));
    return node;
  }

  RegexNode interval() {
    const auto start = at_;
    const auto first = number();
    const auto width = at_ - start;
    expect('-');
    const auto second = number();
    const bool has_one_width = at_ - start == 2 * width + 1;
    expect('>');
    return {.kind = NodeKind::number,
            .least = std::min(first, second),
            .most = std::max(first, second),
            .digits = has_one_width ? width : 0};
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

RegexNode RegexNode::parse(std::string_view pattern) {
  return RegexParser(pattern).parse();
}

}  // namespace sectional::search
