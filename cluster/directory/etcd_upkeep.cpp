#include "cluster/directory/etcd_upkeep.hpp"

#include <spdlog/spdlog.h>

#include "base/error.hpp"

namespace sectional::cluster {
namespace {

constexpr std::size_t kMostHistoryBytes = 8 << 20;
/// What etcd stores for a change besides its key and value.
constexpr std::size_t kChangeBytes = 128;
constexpr std::chrono::seconds kLookInterval{5};

}  // namespace

void EtcdUpkeep::count(const Listing& changes) {
  for (const auto& [name, stored] : changes) history_bytes_ += kChangeBytes + name.size() + stored.value.size();
}

void EtcdUpkeep::run(bool may_compact, EtcdRevision revision) {
  try {
    if (time_.now() >= next_look_) {
      next_look_ = time_.now() + kLookInterval;
      if (const bool is_full = etcd_.is_full(); is_full && !is_full_.exchange(true)) {
        spdlog::error(
            "etcd is full, so no shard can fail over and no database can be made. Run `etcdctl defrag` on "
            "each of its members, and then `etcdctl alarm disarm`.");
        compact_soon();
      } else if (!is_full && is_full_.exchange(false)) {
        spdlog::info("etcd has room again");
      }
    }
    if (!may_compact || (history_bytes_ < kMostHistoryBytes && !is_urgent_)) return;
    history_bytes_ = 0;
    const auto before = std::exchange(is_urgent_, false) ? revision : mark_;
    mark_ = revision;
    if (before > 0) etcd_.compact(before);
  } catch (const Error& error) {
    // An etcd that is away is reported elsewhere, and one that compacts itself may have done so already.
    spdlog::debug("{}", error.what());
  }
}

}  // namespace sectional::cluster
