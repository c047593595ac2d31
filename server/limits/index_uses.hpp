#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>

#include "model/ids.hpp"

namespace sectional {

/// How many queries this node has answered from each index of a database since it started. Any thread may call it.
class IndexUses {
 public:
  void count(std::span<const IndexId> indexes) {
    if (indexes.empty()) return;
    const std::lock_guard lock(mutex_);
    for (const auto index : indexes) ++uses_[index];
  }

  std::uint64_t of(IndexId index) const {
    const std::lock_guard lock(mutex_);
    const auto found = uses_.find(index);
    return found == uses_.end() ? 0 : found->second;
  }

 private:
  mutable std::mutex mutex_;
  std::map<IndexId, std::uint64_t> uses_;
};

}  // namespace sectional
