#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/budget.hpp"
#include "query/search/parse/query.hpp"

namespace sectional::search {

/// Finds a phrase among the positions of its words.
///
/// An occurrence gives each word a position of its own. A word's shift is that position less its position in the
/// phrase, and the occurrence's spread, which must not pass the slop, is the greatest shift less the least.
class PhraseFinder {
 public:
  using Found = std::function<void(std::span<const std::uint32_t> positions, std::uint64_t spread)>;

  /// The phrase must outlive this.
  explicit PhraseFinder(const PhraseQuery& phrase);

  /// The list that the caller fills, before `find`, with the ascending positions of the phrase's word at index `word`.
  std::vector<std::uint32_t>& positions(std::size_t word) { return positions_[word]; }
  /// Calls `found` for each distinct least shift, with the occurrence of the smallest spread that has it.
  void find(Budget& budget, const Found& found);

 private:
  std::int64_t shift(std::size_t word, std::uint32_t position) const {
    return std::int64_t{position} - phrase_.words[word].position;
  }
  /// Fills `chosen_` and gives its spread, if an occurrence has that least shift.
  std::optional<std::uint64_t> place_words(std::int64_t least_shift);

  const PhraseQuery& phrase_;
  std::vector<std::vector<std::uint32_t>> positions_;
  /// For each word, the index of the nearest earlier word with the same term, if any.
  std::vector<std::optional<std::size_t>> repeats_;
  std::vector<std::uint32_t> chosen_;
};

}  // namespace sectional::search
