#include "query/search/match/phrase.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace sectional::search {

PhraseFinder::PhraseFinder(const PhraseQuery& phrase)
    : phrase_(phrase), positions_(phrase.words.size()), chosen_(phrase.words.size()) {
  std::map<std::string_view, std::optional<std::size_t>> last_seen;
  for (std::size_t word = 0; word < phrase.words.size(); ++word) {
    auto& last = last_seen[phrase.words[word].term];
    repeats_.push_back(last);
    last = word;
  }
}

void PhraseFinder::find(Budget& budget, const Found& found) {
  // The next least shift is that of some word's next position, so the words' positions are merged as they go.
  for (auto least = std::numeric_limits<std::int64_t>::min();;) {
    budget.spend(1 + positions_.size() / 8);
    auto next = std::numeric_limits<std::int64_t>::max();
    for (std::size_t word = 0; word < positions_.size(); ++word) {
      const auto later = std::ranges::upper_bound(positions_[word], least + phrase_.words[word].position);
      if (later == positions_[word].end()) return;
      next = std::min(next, shift(word, *later));
    }
    least = next;
    if (const auto spread = place_words(least)) found(chosen_, *spread);
  }
}

std::optional<std::uint64_t> PhraseFinder::place_words(std::int64_t least_shift) {
  std::int64_t spread = 0;
  bool touches_least = false;
  for (std::size_t word = 0; word < positions_.size(); ++word) {
    auto earliest = least_shift + phrase_.words[word].position;
    if (repeats_[word]) earliest = std::max(earliest, std::int64_t{chosen_[*repeats_[word]]} + 1);
    const auto position = std::ranges::lower_bound(positions_[word], earliest);
    if (position == positions_[word].end()) return std::nullopt;
    const auto distance = shift(word, *position) - least_shift;
    if (distance > phrase_.slop) return std::nullopt;
    chosen_[word] = *position;
    spread = std::max(spread, distance);
    touches_least = touches_least || distance == 0;
  }
  if (!touches_least) return std::nullopt;
  return static_cast<std::uint64_t>(spread);
}

}  // namespace sectional::search
