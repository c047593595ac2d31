#include "server/cluster/catalog/replica_manager.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/directory/lease.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/shard/reclaimer.hpp"

namespace sectional::cluster {
namespace {

template <class Use>
void for_each_shard(const DatabaseEntry& entry, Use use) {
  for (const auto& shard : entry.shards) use(shard, false);
  for (const auto& shard : entry.new_shards) use(shard, true);
}

}  // namespace

ReplicaManager::ReplicaManager(const Context& context) : context_(context) {
  for (const auto& record : context.store.replicas())
    unclaimed_[{record.database, record.number, record.since}] = record;
}

bool ReplicaManager::is_verified(const ShardEntry& shard) const {
  const auto session = context_.lease.session();
  const bool was_made_since =
      session != Session{} && shard.config.epoch == 1 && shard.config.primary == Member{context_.self, session};
  return !is_starting_ || context_.stamp.was_closed() || was_made_since;
}

void ReplicaManager::open_replicas(const std::shared_ptr<SharedDatabase>& database,
                                   const std::vector<const ShardEntry*>& shards, Routes& routes) {
  std::vector<std::pair<const ShardEntry*, ReplicaRecord>> added;
  for (const auto* shard : shards) {
    const ReplicaRecord wanted{database->uuid, static_cast<std::uint64_t>(shard->number),
                               shard->config.replica_on(context_.self)->id.since};
    const auto stored = unclaimed_.find({wanted.database, wanted.number, wanted.since});
    if (stored == unclaimed_.end()) {
      added.emplace_back(shard, wanted);
      continue;
    }
    routes.replicas[shard->number] =
        std::make_shared<HostedReplica>(database, stored->second, shard->range, false, is_verified(*shard));
    unclaimed_.erase(stored);
  }
  if (added.empty()) return;
  const auto ids = context_.store.reserve_shards(added.size());
  Batch batch(context_.engine);
  for (std::size_t i = 0; i < added.size(); ++i) {
    added[i].second.id = ids[i];
    MemberStore::add_replica(batch, added[i].second);
  }
  batch.commit(Durability::logged);
  for (const auto& [shard, record] : added) {
    routes.replicas[shard->number] =
        std::make_shared<HostedReplica>(database, record, shard->range, true, is_verified(*shard));
  }
}

bool ReplicaManager::follow(ClusterDatabase& database, DatabaseEntry next, bool reassigns_all) {
  const auto& shared = database.shared();
  const auto before = shared->routes();
  const auto routes = std::make_shared<Routes>(Routes{std::move(next)});
  const auto& entry = routes->entry;
  const bool has_same_shards =
      std::ranges::equal(entry.shards, before->entry.shards, {}, &ShardEntry::number, &ShardEntry::number);
  routes->since = has_same_shards ? before->since : Clock::now();
  std::vector<const ShardEntry*> missing;
  for_each_shard(entry, [&](const ShardEntry& shard, bool /*is_new*/) {
    const auto* own = shard.config.replica_on(context_.self);
    if (own == nullptr) return;
    const auto held = before->replicas.find(shard.number);
    const bool is_held = held != before->replicas.end() && held->second->since() == own->id.since;
    is_held ? void(routes->replicas.insert(*held)) : missing.push_back(&shard);
  });
  bool is_complete = true;
  try {
    open_replicas(shared, missing, *routes);
  } catch (const std::exception& error) {
    spdlog::error("cannot open a copy of {}: {}", shared->name, error.what());
    is_complete = false;
  }

  const auto roster = context_.directory.roster();
  const auto self = roster->nodes.find(context_.self);
  shared->sequencer.set_window(self == roster->nodes.end() ? 0 : self->second.lane, entry.ticks);
  std::map<ShardNumber, std::uint64_t> versions;
  if (!reassigns_all && before->entry.is_paused == entry.is_paused && before->entry.resharder == entry.resharder &&
      before->entry.new_shards.size() == entry.new_shards.size() && missing.empty()) {
    for_each_shard(before->entry,
                   [&](const ShardEntry& shard, bool /*is_new*/) { versions[shard.number] = shard.config.version; });
  }
  // This comes before the routes are published, so that a new replica gets its assignment before anything else.
  for_each_shard(entry, [&](const ShardEntry& shard, bool is_new) {
    const auto replica = routes->replicas.find(shard.number);
    if (replica == routes->replicas.end() || versions[shard.number] == shard.config.version) return;
    replica->second->assign(
        {shard.config, context_.lease.session(), is_new, entry.is_paused && !is_new, entry.resharder.has_value()});
  });
  database.follow(routes);
  // The definitions may have changed since a replica was opened.
  for (const auto* shard : missing) {
    if (routes->replicas.contains(shard->number)) routes->replicas[shard->number]->data()->follow_definitions();
  }
  for (const auto& [number, replica] : before->replicas) {
    if (!routes->replicas.contains(number) || routes->replicas[number] != replica) replica->close(true);
  }
  return is_complete;
}

void ReplicaManager::close(SharedDatabase& database, bool erases) {
  const auto routes = database.routes();
  database.set_routes(std::make_shared<Routes>());
  for (const auto& [number, replica] : routes->replicas) replica->close(erases);
}

void ReplicaManager::erase_unclaimed() {
  is_starting_ = false;
  Batch batch(context_.engine);
  for (const auto& [name, record] : unclaimed_) MemberStore::remove_replica(batch, record);
  batch.commit(Durability::logged);
  for (const auto& [name, record] : std::exchange(unclaimed_, {})) context_.reclaimer.erase(record.id);
}

}  // namespace sectional::cluster
