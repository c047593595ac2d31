#pragma once

#include <string>
#include <vector>

#include "storage/shard/records.hpp"

namespace sectional {

/// The counters that one writer stored last, by key, which saves two look-ups for most writes. Only that writer's
/// thread may use it, and must clear it when a commit fails.
class CounterCache {
 public:
  /// Returns null if the key is not cached.
  const Counters* find(const std::string& key) {
    const auto& slot = slot_of(key);
    return slot.key == key ? &slot.counters : nullptr;
  }
  void keep(const std::string& key, const Counters& counters) {
    if (key.size() > kMostKeyBytes) return;
    auto& slot = slot_of(key);
    slot.key = key;
    slot.counters = counters;
  }
  void clear() { slots_.clear(); }

 private:
  static constexpr std::size_t kSlots = 4096;
  static constexpr std::size_t kMostKeyBytes = 256;

  struct Slot {
    std::string key;
    Counters counters;
  };

  Slot& slot_of(const std::string& key) {
    slots_.resize(kSlots);
    return slots_[std::hash<std::string>()(key) % kSlots];
  }

  std::vector<Slot> slots_;
};

}  // namespace sectional
