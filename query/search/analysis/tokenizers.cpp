#include "query/search/analysis/tokenizers.hpp"

#include <unicode/brkiter.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <memory>
#include <string>

#include "base/error.hpp"
#include "query/search/analysis/unicode.hpp"

namespace sectional::search {
namespace {

constexpr auto kNowhere = std::string_view::npos;

template <class Predicate>
Words runs_of(std::string_view text, Budget& budget, Predicate belongs) {
  Words words;
  std::size_t begin = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto end = at;
    if (belongs(static_cast<UChar32>(next_character(text, at)))) continue;
    if (end > begin) words.push_back(text.substr(begin, end - begin));
    begin = at;
    budget.spend();
  }
  if (begin < text.size()) words.push_back(text.substr(begin));
  return words;
}

void check(UErrorCode status) {
  if (U_FAILURE(status)) {
    throw Error::internal("icu_error", std::string("Words could not be found: ") + u_errorName(status));
  }
}

icu::BreakIterator& word_boundaries() {
  thread_local const std::unique_ptr<icu::BreakIterator> iterator = [] {
    UErrorCode status = U_ZERO_ERROR;
    std::unique_ptr<icu::BreakIterator> made(icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
    check(status);
    return made;
  }();
  return *iterator;
}

std::size_t offset_in(std::string_view text, std::string_view word) {
  return static_cast<std::size_t>(word.data() - text.data());
}

/// Words that only punctuation separates, and the text from the first to the last.
struct Chain {
  std::string_view text;
  std::size_t words = 0;
};

/// The chain that starts at `words[first]` and whose gaps consist of `links`.
Chain chain_of(std::string_view text, const Words& words, std::size_t first, std::string_view links) {
  // Bounds the work at each word. No address has this many parts.
  constexpr std::size_t kMaxWords = 64;
  const auto begin = offset_in(text, words[first]);
  auto end = begin + words[first].size();
  std::size_t count = 1;
  for (; count < kMaxWords && first + count < words.size(); ++count) {
    const auto next = words[first + count];
    const auto gap = text.substr(end, offset_in(text, next) - end);
    if (gap.empty() || gap.find_first_not_of(links) != kNowhere) break;
    end += gap.size() + next.size();
  }
  return {text.substr(begin, end - begin), count};
}

struct Compound {
  std::string_view links;
  bool (*accepts)(std::string_view chain);
};

bool is_email(std::string_view chain) {
  const auto at = chain.find('@');
  return at != kNowhere && at == chain.rfind('@') && chain.find('.', at) != kNowhere;
}

bool is_url(std::string_view chain) {
  const auto scheme = chain.substr(0, chain.find("://"));
  return scheme == "http" || scheme == "https" || scheme == "ftp";
}

constexpr Compound kEmail{"@.-+", is_email};
constexpr Compound kUrl{":/.-?&=#%+~@", is_url};
constexpr Compound kCompany{"&", [](std::string_view) { return true; }};
constexpr Compound kCode{"-/", [](std::string_view chain) { return chain.find_first_of("0123456789") != kNowhere; }};

Words join_compounds(std::string_view text, Budget& budget, std::initializer_list<Compound> compounds) {
  const auto words = unicode_words(text, budget);
  Words joined;
  for (std::size_t at = 0; at < words.size();) {
    Chain chosen{words[at], 1};
    for (const auto& compound : compounds) {
      const auto chain = chain_of(text, words, at, compound.links);
      budget.spend_bytes(chain.text.size());
      if (chain.words > chosen.words && compound.accepts(chain.text)) chosen = chain;
    }
    joined.push_back(chosen.text);
    at += chosen.words;
  }
  return joined;
}

}  // namespace

Words whole_text(std::string_view text, Budget& /*budget*/) {
  return {text};
}

Words runs_of_letters(std::string_view text, Budget& budget) {
  return runs_of(text, budget, [](UChar32 c) { return (U_GET_GC_MASK(c) & (U_GC_L_MASK | U_GC_M_MASK)) != 0; });
}

Words runs_between_spaces(std::string_view text, Budget& budget) {
  return runs_of(text, budget, [](UChar32 c) { return u_isWhitespace(c) == 0; });
}

Words unicode_words(std::string_view text, Budget& budget) {
  // Charged first, since ICU splits a run of Japanese of any length in one call.
  budget.spend(text.size() / 8);
  // Versions of ICU disagree on whether `@` and `:` join words, so both are replaced by spaces.
  std::string spaced(text);
  std::ranges::replace_if(spaced, [](char c) { return c == '@' || c == ':'; }, ' ');

  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUTextPointer source(
      utext_openUTF8(nullptr, spaced.data(), static_cast<std::int64_t>(spaced.size()), &status));
  auto& boundaries = word_boundaries();
  boundaries.setText(source.getAlias(), status);
  check(status);

  Words words;
  for (int begin = 0, end = boundaries.next(); end != icu::BreakIterator::DONE; begin = end, end = boundaries.next()) {
    if (boundaries.getRuleStatus() < UBRK_WORD_NONE_LIMIT) continue;
    words.push_back(text.substr(static_cast<std::size_t>(begin), static_cast<std::size_t>(end - begin)));
    budget.spend();
  }
  return words;
}

Words words_and_addresses(std::string_view text, Budget& budget) {
  return join_compounds(text, budget, {kEmail, kUrl});
}

Words words_and_codes(std::string_view text, Budget& budget) {
  return join_compounds(text, budget, {kEmail, kCompany, kCode});
}

}  // namespace sectional::search
