#include "server/catalog/database.hpp"

#include <algorithm>

#include "cluster/directory/directory.hpp"
#include "server/peers/messenger.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/rights/security.hpp"
#include "server/routing/routed_shard.hpp"
#include "server/routing/routed_writes.hpp"

namespace sectional {

using cluster::RoutedShard;

Database::Database(const cluster::Context& context, const DatabaseRecord& record)
    : identity_{record.name, record.uuid, record.created, record.partitioned, record.partitioned_by_default},
      design_context_{record.name,     record.uuid,     record.partitioned, record.partitioned_by_default,
                      context.sandbox, context.settings},
      time_(context.time),
      shared_(std::make_shared<cluster::SharedDatabase>(context, record, signal_)) {}

bool Database::is_deleted() const {
  return shared_->is_deleted;
}

void Database::adopt(const DatabaseRecord& record) {
  revs_limit_ = record.limits.revisions;
  purges_limit_ = record.limits.purges;
  const auto stored = record.security.empty() ? shared_->context.directory.find(cluster::key::kSecurity + uuid()).value
                                              : record.security;
  const std::string_view json = stored.empty() ? Security::kAdminsOnly : stored;
  if (const auto known = security(); known && known->json() == json) return;
  std::shared_ptr<const Security> parsed = std::make_shared<Security>(JsonView(json));
  const std::lock_guard lock(mutex_);
  security_.swap(parsed);
}

void Database::follow_timeline() {
  const auto stored = shared_->context.directory.find(cluster::key::kTimelines + uuid());
  if (stored.version == 0 || std::exchange(timeline_revision_, stored.revision) == stored.revision) return;
  std::shared_ptr<const SequenceTokens> tokens =
      std::make_shared<SequenceTokens>(uuid(), cluster::decode_record<cluster::TimelineRecord>(stored.value).runs);
  const std::lock_guard lock(mutex_);
  tokens_.swap(tokens);
}

void Database::follow_policies() {
  const auto stored = shared_->context.directory.find(cluster::key::kPolicies + uuid());
  if (stored.version == 0 || stored.revision == policies_revision_) return;
  shared_->set_policies(Policies::decode(stored.value));
  policies_revision_ = stored.revision;
  // The feeds of a closed partition's members end, and paused replications start.
  signal_->notify({});
  for (const auto routes = shared_->routes(); const auto& [number, replica] : routes->replicas) {
    replica->data()->follow_definitions();
  }
}

std::shared_ptr<const Policies> Database::policies() const {
  return shared_->policies();
}

Layout Database::layout_of(const std::vector<cluster::ShardEntry>& shards, bool are_new) const {
  const auto routes = shared_->routes();
  const bool is_standalone = shared_->context.is_standalone;
  Layout layout;
  for (const auto& shard : shards) {
    layout.places.push_back({ShardId{static_cast<std::uint64_t>(shard.number)}, shard.range});
    // A standalone node's replica can neither move nor lose its lead, so a read needs no routing.
    if (const auto own = routes->replicas.find(shard.number); is_standalone && own != routes->replicas.end()) {
      layout.shards.push_back(own->second->data());
    } else {
      layout.shards.push_back(std::make_shared<RoutedShard>(shared_, shard.range, shard.number, are_new));
    }
  }
  if (!is_standalone && !are_new) {
    layout.whole = std::make_shared<RoutedShard>(shared_, HashRange::all(), std::nullopt, false);
  }
  return layout;
}

void Database::follow(const std::shared_ptr<const cluster::Routes>& routes) {
  const auto& entry = routes->entry;
  const auto before = shared_->routes();
  const bool is_first = before->entry.shards.empty();
  follow_timeline();
  follow_policies();
  const bool has_other_indexes =
      entry.unique_indexes != before->entry.unique_indexes || entry.proposed_indexes != before->entry.proposed_indexes;
  if (has_other_indexes) shared_->set_unique_indexes(entry);
  shared_->set_routes(routes);
  shared_->expect_consumers();
  if (has_other_indexes) {
    for (const auto& [number, replica] : routes->replicas) replica->data()->follow_definitions();
  }
  adopt(entry.record);

  const bool has_new_shards = routes->since != before->since;
  // A replica that could not be opened at first is read directly once it is.
  const auto has_opened = [&](const cluster::ShardEntry& shard) {
    return routes->replicas.contains(shard.number) && !before->replicas.contains(shard.number);
  };
  if (has_new_shards || (shared_->context.is_standalone && std::ranges::any_of(entry.shards, has_opened))) {
    std::shared_ptr<const Layout> changed = std::make_shared<Layout>(layout_of(entry.shards, false));
    const std::lock_guard lock(mutex_);
    layout_.swap(changed);
  }
  // An old shard's primary may have had a design document that it had yet to list.
  if (has_new_shards && !is_first) shared_->doubts_designs = true;
  design_catalog_.follow(entry.designs, is_first);
}

std::shared_ptr<const Security> Database::security() const {
  const std::shared_lock lock(mutex_);
  return security_;
}

std::shared_ptr<const SequenceTokens> Database::tokens() const {
  const std::shared_lock lock(mutex_);
  return tokens_;
}

std::shared_ptr<const Layout> Database::layout() const {
  const std::shared_lock lock(mutex_);
  return layout_;
}

std::shared_ptr<Shard> Database::shard_of(std::string_view id) const {
  return layout()->shard_of(hash_of(id));
}

ShardSpan Database::shards(const Scope& scope) const {
  return ShardSpan(layout(), scope);
}

std::vector<HostedShard> Database::hosted_shards() const {
  std::vector<HostedShard> held;
  for (const auto routes = shared_->routes(); const auto& shard : routes->entry.shards) {
    const auto replica = routes->replicas.find(shard.number);
    if (replica == routes->replicas.end()) continue;
    const auto data = replica->second->data();
    held.push_back({{data->store().id(), shard.range}, data});
  }
  return held;
}

std::size_t Database::replica_count() const {
  const auto routes = shared_->routes();
  return routes->entry.shards.empty() ? 1 : routes->entry.shards.front().target.nodes.size();
}

void Database::compact(HashRange range, Compaction kind, std::atomic<bool>& cancelled) const {
  const auto routes = shared_->routes();
  if (routes->entry.shards.empty() && !is_deleted()) throw Error::stopping();
  for (const auto& shard : routes->entry.shards) {
    const auto replica = routes->replicas.find(shard.number);
    if (replica == routes->replicas.end() || !shard.range.overlaps(range) || cancelled) continue;
    const auto apply = [&](std::vector<Mutation> mutations) {
      apply_and_wait(shared_, {shard.range, shard.number}, cluster::WriteKind::mutations, std::move(mutations));
    };
    const auto data = replica->second->data();
    if (replica->second->serves()) {
      forget_answers(apply, data->store(), Scope(), time_.wall() - KeptAnswer::kLifetime, cancelled);
      trim_purge_records(apply, data->store(), Scope(), purges_limit_);
    }
    data->compact(apply, kind, cancelled);
  }
}

Counters Database::counters(const Scope& scope, Budget& budget) const {
  return shards(scope).counters(scope, budget);
}

Sequence Database::arrival() const {
  return shared_->context.is_standalone ? shared_->sequencer.newest() : kLatest;
}

Sequence Database::settled(Budget& budget) const {
  if (const auto known = arrival(); known != kLatest) {
    shared_->sequencer.settle(known, budget);
    return known;
  }
  RoutedShard whole(shared_, HashRange::all(), std::nullopt, false);
  const auto newest = whole.settle(0, budget);
  if (newest == settled_) return newest;
  whole.settle(newest, budget);
  return settled_ = newest;
}

Sequence Database::update_sequence(const Scope& scope, Budget& budget) const {
  // A partition has one writer, so its changes commit in order.
  return scope ? counters(scope, budget).last_sequence : settled(budget);
}

Guard Database::hold_commits(Budget& budget) const {
  const auto holders =
      cluster::RemoteSnapshot(shared_, false).ask(cluster::ShardSelection(), cluster::read::Hold{}, budget);
  return undo_with([shared = shared_, holders] {
    for (const auto& holder : holders) {
      shared->context.messenger.tell(holder.part.node, cluster::EndHold{shared->names({})});
    }
  });
}

void Database::end_hold() const {
  shared_->held_until = Deadline::min();
  for (const auto routes = shared_->routes(); const auto& [number, replica] : routes->replicas) replica->wake();
}

bool Database::is_resharding() const {
  return shared_->routes()->entry.resharder.has_value();
}

}  // namespace sectional
