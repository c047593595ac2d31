#include "server/traffic_sketch.hpp"

#include <algorithm>

namespace sectional {
namespace {

constexpr std::size_t kSlots = 64;
/// Counts are halved when they add up to this many, or this long after the last time.
constexpr std::uint64_t kMostRequests = 2000;
constexpr std::chrono::minutes kHalfLife{10};

}  // namespace

void TrafficSketch::fade() {
  const auto now = Clock::now();
  const auto halvings = requests_ >= kMostRequests ? 1 : std::min<std::int64_t>((now - halved_at_) / kHalfLife, 63);
  if (halvings == 0) return;
  halved_at_ = now;
  requests_ >>= halvings;
  for (auto& slot : slots_) {
    slot.count >>= halvings;
    slot.doubt >>= halvings;
  }
}

void TrafficSketch::note(std::string_view partition) {
  const auto hash = std::hash<std::string_view>()(partition);
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  fade();
  ++requests_;
  auto slot = std::ranges::find(slots_, hash, &Slot::hash);
  if (slot == slots_.end()) {
    slot = slots_.size() < kSlots ? slots_.emplace(slot) : std::ranges::min_element(slots_, {}, &Slot::count);
    slot->hash = hash;
    slot->doubt = slot->count;
    slot->partition = partition;
  }
  ++slot->count;
}

RecentTraffic TrafficSketch::recent() {
  const std::lock_guard lock(mutex_);
  fade();
  RecentTraffic traffic{requests_};
  for (const auto& slot : slots_) {
    if (slot.count > slot.doubt) traffic.hottest.push_back({slot.partition, slot.count - slot.doubt});
  }
  std::ranges::stable_sort(traffic.hottest, std::greater(), &KeyShare::amount);
  return traffic;
}

}  // namespace sectional
