#include "server/shard/layout.hpp"

#include <algorithm>
#include <mutex>

namespace sectional {

std::size_t Layout::number_of(std::uint32_t hash) const {
  const auto found = std::ranges::lower_bound(places, hash, {}, [](const auto& place) { return place.range.last; });
  return static_cast<std::size_t>(found - places.begin());
}

std::optional<std::size_t> Layout::find(HashRange range) const {
  const auto number = number_of(range.first);
  return number < places.size() && places[number].range == range ? std::optional(number) : std::nullopt;
}

Layout Layout::overlapping(const Layout& other) const {
  Layout found;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto number = other.number_of(places[i].range.first);
    if (number == other.places.size() || !other.places[number].range.overlaps(places[i].range)) continue;
    found.places.push_back(places[i]);
    found.shards.push_back(shards[i]);
  }
  return found;
}

}  // namespace sectional
