#include "query/search/parse/term_pattern.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "query/search/analysis/unicode.hpp"

namespace sectional::search {
namespace {

// Stand-ins for `?` and `*` in a parsed pattern. They lie beyond the last code point, so no character equals them.
constexpr char32_t kAnyOne = 0x110000;
constexpr char32_t kAnyRun = 0x110001;

std::u32string characters_of(std::string_view text) {
  std::u32string characters;
  for (std::size_t at = 0; at < text.size();) characters += next_character(text, at);
  return characters;
}

class Wildcard final : public TermPattern {
 public:
  explicit Wildcard(std::string_view pattern) {
    for (std::size_t at = 0; at < pattern.size();) {
      const auto next = next_character(pattern, at);
      if (next == U'\\' && at < pattern.size()) {
        pattern_ += next_character(pattern, at);
      } else if (next == U'*') {
        if (!pattern_.ends_with(kAnyRun)) pattern_ += kAnyRun;
      } else {
        pattern_ += next == U'?' ? kAnyOne : next;
      }
    }
    for (std::size_t at = 0; at < pattern_.size() && pattern_[at] < kAnyOne; ++at) put_character(prefix_, pattern_[at]);
  }

  std::string_view prefix() const override { return prefix_; }

  /// On a mismatch, only the latest `*` is extended by a character: backtracking to an earlier one could not help.
  Verdict match(std::string_view term, Budget& budget) const override {
    const auto text = characters_of(term);
    std::size_t in_pattern = 0;
    std::size_t in_text = 0;
    std::optional<std::size_t> after_run;
    std::size_t run_end = 0;
    while (in_text < text.size()) {
      const auto wanted = in_pattern < pattern_.size() ? std::optional(pattern_[in_pattern]) : std::nullopt;
      if (wanted == kAnyRun) {
        after_run = ++in_pattern;
        run_end = in_text;
      } else if (wanted == kAnyOne || wanted == text[in_text]) {
        ++in_pattern;
        ++in_text;
      } else if (after_run) {
        budget.spend((in_text - run_end) / 64);
        in_pattern = *after_run;
        in_text = ++run_end;
      } else {
        return {};
      }
    }
    if (in_pattern < pattern_.size() && pattern_[in_pattern] == kAnyRun) ++in_pattern;
    return {in_pattern == pattern_.size() ? 1.0 : 0.0};
  }

 private:
  std::u32string pattern_;
  std::string prefix_;
};

class Fuzzy final : public TermPattern {
 public:
  explicit Fuzzy(const FuzzyQuery& query) : wanted_(characters_of(query.term)), max_edits_(query.max_edits) {}

  std::string_view prefix() const override { return {}; }

  /// Fills one row of the edit-distance table per character of the term, and stops once a whole row exceeds the limit.
  Verdict match(std::string_view term, Budget& budget) const override {
    std::vector<std::size_t> row(wanted_.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    auto above = row;
    auto two_above = row;
    std::size_t length = 0;
    char32_t previous = kAnyOne;
    for (std::size_t at = 0; at < term.size();) {
      budget.spend(row.size() / 64);
      const auto next = next_character(term, at);
      two_above.swap(above);
      above.swap(row);
      row[0] = ++length;
      for (std::size_t i = 1; i < row.size(); ++i) {
        row[i] = std::min({above[i] + 1, row[i - 1] + 1, above[i - 1] + (next == wanted_[i - 1] ? 0 : 1)});
        const bool swapped = i > 1 && next == wanted_[i - 2] && previous == wanted_[i - 1];
        if (swapped) row[i] = std::min(row[i], two_above[i - 2] + 1);
      }
      if (std::ranges::min(row) > max_edits_) return {0, at};
      previous = next;
    }
    const auto edits = row.back();
    if (edits == 0) return {1};
    const auto shorter = std::min(length, wanted_.size());
    if (edits > max_edits_ || edits >= shorter) return {};
    return {1 - static_cast<double>(edits) / static_cast<double>(shorter)};
  }

 private:
  std::u32string wanted_;
  std::size_t max_edits_;
};

}  // namespace

std::unique_ptr<TermPattern> pattern_of(const WildcardQuery& query) {
  return std::make_unique<Wildcard>(query.pattern);
}

std::unique_ptr<TermPattern> pattern_of(const FuzzyQuery& query) {
  return std::make_unique<Fuzzy>(query);
}

}  // namespace sectional::search
