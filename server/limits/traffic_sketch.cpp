#include "server/limits/traffic_sketch.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace sectional {
namespace {

constexpr std::size_t kSlots = 64;
/// Counts are halved when they add up to `kMostRequests`, or `kHalfLife` after the last halving.
constexpr std::uint64_t kMostRequests = 2000;
constexpr std::chrono::minutes kHalfLife{10};

/// By how much to multiply a part's counts, so that they cover the same time as those of `busiest`.
double scale_of(const RecentTraffic& part, const RecentTraffic& busiest) {
  if (part.mean_age <= busiest.mean_age || part.requests == 0) return 1;
  const auto by_age = std::chrono::duration<double>(busiest.mean_age) / part.mean_age;
  if (!part.is_saturated) return by_age;
  // A saturated count swings between two halvings, while its mean age stays level. So only the age tells the rate.
  return by_age * static_cast<double>(busiest.requests) / static_cast<double>(part.requests);
}

}  // namespace

RecentTraffic merge_traffic(const std::vector<RecentTraffic>& parts) {
  const RecentTraffic* busiest = nullptr;
  for (const auto& part : parts) {
    if (part.is_saturated && (busiest == nullptr || part.mean_age < busiest->mean_age)) busiest = &part;
  }
  RecentTraffic merged;
  std::map<std::string_view, std::uint64_t> by_partition;
  for (const auto& part : parts) {
    const auto scale = busiest != nullptr ? scale_of(part, *busiest) : 1;
    const auto scaled = [scale](std::uint64_t count) {
      return static_cast<std::uint64_t>(std::llround(static_cast<double>(count) * scale));
    };
    merged.requests += scaled(part.requests);
    for (const auto& [key, amount] : part.hottest) by_partition[key] += scaled(amount);
  }
  for (const auto& [key, amount] : by_partition) {
    if (amount > 0) merged.hottest.push_back({std::string(key), amount});
  }
  std::ranges::stable_sort(merged.hottest, std::greater(), &KeyShare::amount);
  return merged;
}

void TrafficSketch::fade(Clock::time_point now) {
  const bool is_full = requests_ >= kMostRequests;
  const auto halvings = is_full ? 1 : std::min<std::int64_t>((now - halved_at_) / kHalfLife, 63);
  if (halvings == 0) return;
  halved_at_ = now;
  is_saturated_ = is_full;
  requests_ >>= halvings;
  for (auto& slot : slots_) {
    slot.count >>= halvings;
    slot.overestimate >>= halvings;
  }
}

void TrafficSketch::record(std::string_view partition) {
  const auto hash = std::hash<std::string_view>()(partition);
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  const auto now = time_.now();
  fade(now);
  ++requests_;
  mean_time_ += (now - mean_time_) / static_cast<Clock::rep>(requests_);
  auto slot = std::ranges::find(slots_, hash, &Slot::hash);
  if (slot == slots_.end()) {
    slot = slots_.size() < kSlots ? slots_.emplace(slot) : std::ranges::min_element(slots_, {}, &Slot::count);
    slot->hash = hash;
    slot->overestimate = slot->count;
    slot->partition = partition;
  }
  ++slot->count;
}

RecentTraffic TrafficSketch::recent() {
  const std::lock_guard lock(mutex_);
  const auto now = time_.now();
  fade(now);
  RecentTraffic traffic{requests_, {}, now - mean_time_, is_saturated_};
  for (const auto& slot : slots_) {
    if (slot.count > slot.overestimate) traffic.hottest.push_back({slot.partition, slot.count - slot.overestimate});
  }
  std::ranges::stable_sort(traffic.hottest, std::greater(), &KeyShare::amount);
  return traffic;
}

}  // namespace sectional
