#include "server/shard/shard_map.hpp"

#include <algorithm>
#include <mutex>

#include "server/shard/pending_applies.hpp"

namespace sectional {
namespace {

bool overlaps(const Layout& layout, HashRange range) {
  const auto number = layout.number_of(range.first);
  return number < layout.places.size() && layout.places[number].range.overlaps(range);
}

void append(Layout& layout, const Layout& from, std::size_t number) {
  layout.places.push_back(from.places[number]);
  layout.shards.push_back(from.shards[number]);
}

}  // namespace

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
    if (overlaps(other, places[i].range)) append(found, *this, i);
  }
  return found;
}

Layout Layout::with(const Layout& added) const {
  Layout merged;
  std::size_t next = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (!overlaps(added, places[i].range)) append(merged, *this, i);
    for (; next < added.places.size() && places[i].range.contains(added.places[next].range.first); ++next) {
      append(merged, added, next);
    }
  }
  return merged;
}

std::shared_ptr<const Layout> ShardMap::layout() const {
  const std::shared_lock lock(mutex_);
  return layout_;
}

void ShardMap::replace(std::shared_ptr<const Layout> layout) {
  const std::lock_guard lock(mutex_);
  layout_.swap(layout);
}

void ShardMap::hold(std::function<void(const Layout&)> send) {
  const std::lock_guard lock(mutex_);
  if (!paused_) return send(*layout_);
  held_.push_back(std::move(send));
}

void ShardMap::resume() {
  const std::lock_guard lock(mutex_);
  paused_ = false;
  for (const auto& send : std::exchange(held_, {})) send(*layout_);
}

ShardMap::Pause::Pause(ShardMap& map) : map_(map) {
  {
    const std::lock_guard lock(map.mutex_);
    map.paused_ = true;
  }
  // A shard does its work in order, so once it has applied an empty list, all earlier writes are done.
  PendingApplies drains;
  for (const auto& shard : ShardSpan(map.layout())) shard->apply({}, drains.callback());
  std::ignore = drains.outcome();
}

}  // namespace sectional
