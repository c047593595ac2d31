#include "server/cluster/catalog/cluster_database.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/directory/lease.hpp"
#include "server/peers/messenger.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/routing/routed_shard.hpp"
#include "server/routing/routed_writes.hpp"
#include "server/shard/pending_applies.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kLockRetryDelay = 2ms;

ShardId id_of(const ShardEntry& shard) {
  return ShardId{static_cast<std::uint64_t>(shard.number)};
}

/// A guard that runs `action` when it is released. A lock in etcd that the action fails to free is left to
/// `free_stray_locks`.
Guard undo_with(std::function<void()> action) {
  const auto undo = [](std::function<void()>* held) {
    const std::unique_ptr<std::function<void()>> owned(held);
    try {
      (*owned)();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::not_found) spdlog::warn("cannot free a lock yet: {}", error.what());
    }
  };
  return {new std::function<void()>(std::move(action)), undo};
}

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
  design_turns_ = entry.design_turns;
  if (!before || !std::ranges::equal(before->places, entry.shards, {}, &ShardPlace::id, id_of)) {
    auto changed = std::make_shared<Layout>();
    for (const auto& shard : entry.shards) {
      changed->places.push_back({id_of(shard), shard.range});
      changed->shards.push_back(std::make_shared<RoutedShard>(shared_, shard.range, shard.number, false));
    }
    changed->whole = std::make_shared<RoutedShard>(shared_, HashRange::all(), std::nullopt, false);
    map().replace(std::move(changed));
  }
  if (before || entry.design_turns > 0 || entry.design_writer) return;
  publish(std::make_shared<DesignSet>());
  read_at_turn_ = 0;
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
    if (const std::unique_lock lock(design_write_mutex(), std::try_to_lock); lock) end_design_turn();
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

void ClusterDatabase::publish(std::shared_ptr<const DesignSet> designs) {
  MemberStore::Designs bodies;
  for (const auto& [id, design] : designs->documents()) bodies.emplace(id, design->body);
  try {
    context_.store.set_designs(uuid(), bodies);
  } catch (const Error& error) {
    spdlog::warn("cannot store the design documents of {} for `sectional check`: {}", name(), error.what());
  }
  Database::publish(std::move(designs));
}

void ClusterDatabase::read_designs(Budget& budget) {
  const auto turn = design_turns_.load();
  const bool was_in_doubt = shared_->doubts_designs.exchange(false);
  try {
    // The caller's snapshot may be older than `turn`, so the read uses a budget of its own.
    auto own = Budget::until(budget.deadline());
    publish(std::make_shared<DesignSet>(load_designs(own)));
  } catch (...) {
    if (was_in_doubt) shared_->doubts_designs = true;
    throw;
  }
  read_at_turn_ = turn;
}

void ClusterDatabase::refresh_designs(Budget& budget) {
  if (!has_stale_designs()) return;
  budget.require_blocking();
  const std::lock_guard lock(design_write_mutex());
  if (has_stale_designs()) read_designs(budget);
}

void ClusterDatabase::check_designs(Budget& budget) {
  const std::lock_guard lock(design_write_mutex());
  if (wants_designs()) read_designs(budget);
}

void ClusterDatabase::end_design_turn() {
  change([&](DatabaseEntry& entry) {
    if (entry.design_writer != self()) return false;
    entry.design_writer.reset();
    ++entry.design_turns;
    return true;
  });
}

Guard ClusterDatabase::lock_designs(Budget& budget) {
  while (true) {
    budget.check();
    context_.lease.require();
    // The mutex is released while another node holds the lock in etcd, so this node can still read the designs.
    auto own = Database::lock_designs(budget);
    bool is_taken = false;
    change([&](DatabaseEntry& entry) {
      is_taken = !entry.design_writer || entry.design_writer == self();
      if (is_taken) entry.design_writer = self();
      return is_taken;
    });
    if (is_taken) {
      auto turn = undo_with([this, own = std::move(own)]() mutable {
        end_design_turn();
        own.reset();
        context_.messenger.barrier();
      });
      if (wants_designs()) read_designs(budget);
      return turn;
    }
    own = nullptr;
    std::this_thread::sleep_for(kLockRetryDelay);
  }
}

}  // namespace sectional::cluster
