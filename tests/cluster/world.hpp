#pragma once

#include <functional>
#include <map>
#include <random>
#include <set>
#include <stdexcept>

#include "base/budget.hpp"
#include "cluster/replica/messages.hpp"

namespace sectional::cluster::simulation {

using Duration = std::chrono::milliseconds;

/// A promise of the protocol was broken.
struct Violation : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void require(bool holds, const char* promise) {
  if (!holds) throw Violation(promise);
}

/// The simulation's clock, randomness and etcd, and the record of what happened that the nodes are checked against.
class World {
 public:
  static constexpr Duration kLease{4000};

  explicit World(std::uint64_t seed) : random_(seed) {}

  Clock::time_point now() const { return now_; }
  void after(Duration delay, std::function<void()> action) { events_.emplace(now_ + delay, std::move(action)); }
  void run_for(Duration time) {
    for (const auto end = now_ + time; !events_.empty() && events_.begin()->first <= end;) {
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
  }

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
  bool chance(unsigned percent) { return below(100) < percent; }
  /// A random delay. It is mostly short, but while there are faults it is now and then longer than a lease.
  Duration delay() { return Duration(1 + below(has_faults && chance(3) ? (chance(20) ? 9000 : 700) : 8)); }

  void compare_and_swap(ShardConfig next) {
    if (next.version == config.version + 1) config = std::move(next);
  }
  Members members() {
    std::erase_if(leases, [this](const auto& lease) { return lease.second.second <= now_; });
    Members live;
    for (const auto& [node, lease] : leases) live.emplace(node, lease.first);
    return live;
  }

  bool has_faults = true;
  /// Whether writes follow each other faster than they commit.
  bool is_busy = false;
  ShardConfig config;
  std::map<NodeId, std::pair<Session, Clock::time_point>> leases;
  std::int64_t sessions = 0;
  /// Each node's folder stamp in etcd. A folder with a lower stamp is an old one.
  std::map<NodeId, std::uint64_t> stamps;
  std::function<void(Message)> deliver;

  /// Every entry that any replica has applied, in order.
  std::vector<Entry> history;
  Position may_lose_empty_entries_after = UINT64_MAX;
  /// The nodes that have synced each payload.
  std::map<Payload, std::set<NodeId>> synced;
  /// The last position that a client has been told of, by an acknowledgement or a read.
  Position shown = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t reads = 0;
  std::uint64_t snapshots = 0;
  std::uint64_t messages = 0;
  std::size_t most_in_flight = 0;

 private:
  std::mt19937_64 random_;
  Clock::time_point now_ = Clock::time_point() + std::chrono::hours(1);
  std::multimap<Clock::time_point, std::function<void()>> events_;
};

}  // namespace sectional::cluster::simulation
