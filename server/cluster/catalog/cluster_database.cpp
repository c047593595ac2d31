#include "server/cluster/catalog/cluster_database.hpp"

#include <algorithm>

#include "cluster/directory/lease.hpp"
#include "server/cluster/catalog/undo.hpp"
#include "server/peers/messenger.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/routing/routed_shard.hpp"
#include "server/routing/routed_writes.hpp"
#include "server/shard/pending_applies.hpp"

namespace sectional::cluster {
namespace {

ShardId id_of(const ShardEntry& shard) {
  return ShardId{static_cast<std::uint64_t>(shard.number)};
}

/// A guard that runs `action` when it is released. A lock in etcd that the action fails to free is left to
}  // namespace

ClusterDatabase::ClusterDatabase(const Context& context, const DatabaseRecord& record, const Services& services)
    : Database(record, services), shared_(std::make_shared<SharedDatabase>(context, record, shared_signal())) {}

void ClusterDatabase::follow(std::shared_ptr<const Routes> routes) {
  const auto& entry = routes->entry;
  const auto before = layout();
  if (const auto stored = context_.directory.find(key::kTimelines + uuid());
      stored.version > 0 && std::exchange(timeline_revision_, stored.revision) != stored.revision) {
    set_timeline(decode_record<TimelineRecord>(stored.value).runs);
  }
  shared_->set_routes(routes);
  adopt(entry.record);
  if (!before || !std::ranges::equal(before->places, entry.shards, {}, &ShardPlace::id, id_of)) {
    auto changed = std::make_shared<Layout>();
    for (const auto& shard : entry.shards) {
      changed->places.push_back({id_of(shard), shard.range});
      changed->shards.push_back(std::make_shared<RoutedShard>(shared_, shard.range, shard.number, false));
    }
    changed->whole = std::make_shared<RoutedShard>(shared_, HashRange::all(), std::nullopt, false);
    map().replace(std::move(changed));
  }
  follow_designs(entry.designs, !before);
}

void ClusterDatabase::change(const ChangeEntry& change) const {
  change_entry(context_.directory, name(), uuid(), change);
}

Member ClusterDatabase::self() const {
  return {context_.self, context_.lease.session()};
}

std::vector<HostedShard> ClusterDatabase::hosted_shards() const {
  std::vector<HostedShard> held;
  for (const auto routes = shared_->routes(); const auto& shard : routes->entry.shards) {
    const auto replica = routes->replicas.find(shard.number);
    if (replica != routes->replicas.end()) held.push_back({{id_of(shard), shard.range}, replica->second->data()});
  }
  return held;
}

std::size_t ClusterDatabase::replica_count() const {
  const auto routes = shared_->routes();
  return routes->entry.shards.empty() ? 0 : routes->entry.shards.front().target.nodes.size();
}

Sequence ClusterDatabase::settled(Budget& budget) const {
  RoutedShard whole(shared_, HashRange::all(), std::nullopt, false);
  const auto newest = whole.settle(0, budget);
  if (newest == settled_) return newest;
  whole.settle(newest, budget);
  return settled_ = newest;
}

Guard ClusterDatabase::hold_commits(Budget& budget) const {
  const auto holders = RemoteSnapshot(shared_, false).ask(ShardSelection(), read::Hold{}, budget);
  return undo_with([shared = shared_, holders] {
    for (const auto& holder : holders) shared->context.messenger.tell(holder.part.node, EndHold{shared->names({})});
  });
}

void ClusterDatabase::end_hold() const {
  shared_->held_until = Deadline::min();
  for (const auto routes = shared_->routes(); const auto& [number, replica] : routes->replicas) replica->wake();
}

void ClusterDatabase::set_paused(bool is_paused) const {
  change([&](DatabaseEntry& entry) {
    if (entry.resharder != self() && is_paused) throw Error::unavailable("A node was lost during the resharding.");
    if (entry.resharder != self() || entry.is_paused == is_paused) return false;
    // No node may still read an old shard once its successor takes writes.
    if (entry.is_paused) context_.messenger.barrier();
    entry.is_paused = is_paused;
    return true;
  });
}

Guard ClusterDatabase::pause_writes() const {
  auto pause = undo_with([this] { set_paused(false); });
  set_paused(true);
  PendingApplies drains;
  for (const auto routes = shared_->routes(); const auto& shard : routes->entry.shards) {
    send_mutations(shared_, {shard.range, shard.number}, WriteKind::drain, {}, drains.callback());
  }
  drains.wait();
  return pause;
}

Guard ClusterDatabase::claim_resharding() {
  return std::make_shared<std::lock_guard<std::mutex>>(resharding_mutex_);
}

void ClusterDatabase::free_stray_locks() {
  const auto routes = shared_->routes();
  if (routes->entry.design_writer == self()) {
    if (const std::unique_lock lock(design_write_mutex(), std::try_to_lock); lock) unlock_designs();
  }
  if (routes->entry.resharder != self()) return;
  const std::unique_lock lock(resharding_mutex_, std::try_to_lock);
  if (!lock) return;
  change([&](DatabaseEntry& entry) {
    if (entry.resharder != self()) return false;
    if (entry.is_paused) context_.messenger.barrier();
    entry.end_resharding();
    return true;
  });
}

void ClusterDatabase::define_indexes(const IndexDefinitions& definitions) {
  shared_->set_definitions(std::make_shared<const IndexDefinitions>(definitions));
  for (const auto routes = shared_->routes(); const auto& [number, replica] : routes->replicas) {
    replica->data()->follow_definitions();
  }
}

}  // namespace sectional::cluster
