#include "server/catalog/replica_manager.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/directory/folder_stamp.hpp"
#include "config/settings.hpp"
#include "server/peers/controller_inbox.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/shard/reclaimer.hpp"

namespace sectional::cluster {
namespace {

template <class Use>
void for_each_shard(const DatabaseEntry& entry, Use use) {
  for (const auto& shard : entry.shards) use(shard, false);
  for (const auto& shard : entry.new_shards) use(shard, true);
}

/// Returns the routes that the database had.
std::shared_ptr<const Routes> clear_routes(SharedDatabase& database) {
  auto routes = database.routes();
  database.set_routes(std::make_shared<Routes>());
  return routes;
}

}  // namespace

ReplicaManager::ReplicaManager(const Context& context, Catalog& catalog) : context_(context), catalog_(catalog) {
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
  std::vector<const ShardEntry*> added;
  std::vector<ReplicaRecord> records;
  for (const auto* shard : shards) {
    const ReplicaRecord wanted{database->uuid, static_cast<std::uint64_t>(shard->number),
                               shard->config.replica_on(context_.self)->id.since};
    const auto stored = unclaimed_.find({wanted.database, wanted.number, wanted.since});
    if (stored == unclaimed_.end()) {
      added.push_back(shard);
      records.push_back(wanted);
      continue;
    }
    const auto replica =
        std::make_shared<HostedReplica>(database, stored->second, shard->range, false, is_verified(*shard));
    // In a cluster, the window of ticks says where sequences go on.
    if (context_.is_standalone) database->sequencer.resume_after(replica->data()->store().last_sequence());
    routes.replicas[shard->number] = replica;
    unclaimed_.erase(stored);
  }
  if (added.empty()) return;
  context_.store.create_replicas(records);
  for (std::size_t i = 0; i < added.size(); ++i) {
    routes.replicas[added[i]->number] =
        std::make_shared<HostedReplica>(database, records[i], added[i]->range, true, is_verified(*added[i]));
  }
}

void ReplicaManager::assign(const Routes& before, const Routes& routes, bool reassigns_all) const {
  const auto& entry = routes.entry;
  std::map<ShardNumber, std::uint64_t> versions;
  if (!reassigns_all && before.entry.is_paused == entry.is_paused && before.entry.resharder == entry.resharder &&
      before.entry.new_shards.size() == entry.new_shards.size()) {
    for_each_shard(before.entry,
                   [&](const ShardEntry& shard, bool /*is_new*/) { versions[shard.number] = shard.config.version; });
  }
  for_each_shard(entry, [&](const ShardEntry& shard, bool is_new) {
    const auto replica = routes.replicas.find(shard.number);
    if (replica == routes.replicas.end() || versions[shard.number] == shard.config.version) return;
    const bool is_being_copied = !is_new && std::ranges::any_of(entry.new_shards, [&](const ShardEntry& target) {
      return target.range.overlaps(shard.range);
    });
    replica->second->assign(
        {shard.config, context_.lease.session(), is_new, entry.is_paused && !is_new, is_being_copied});
  });
}

void ReplicaManager::erase_replicas(const std::shared_ptr<Database>& database, const Routes& before,
                                    const Routes& now) const {
  std::shared_ptr<const DatabaseEntry> entry;
  for (const auto& [number, replica] : before.replicas) {
    if (const auto kept = now.replicas.find(number); kept != now.replicas.end() && kept->second == replica) continue;
    if (!context_.settings.backup_destination().empty() &&
        std::ranges::count(before.entry.shards, number, &ShardEntry::number) > 0) {
      if (!entry) entry = std::make_shared<const DatabaseEntry>(before.entry);
      catalog_.retire({database, entry, static_cast<std::uint32_t>(number), replica->data(),
                       replica->serves() && now.entry.find(number) == nullptr, database->is_deleted(),
                       context_.time.wall()});
    }
    replica->close(true);
  }
}

void ReplicaManager::follow(const std::shared_ptr<Database>& database, DatabaseEntry next, bool reassigns_all) {
  const auto& shared = database->shared();
  const auto before = shared->routes();
  const auto routes = std::make_shared<Routes>(Routes{std::move(next)});
  const auto& entry = routes->entry;
  const bool has_same_shards =
      std::ranges::equal(entry.shards, before->entry.shards, {}, &ShardEntry::number, &ShardEntry::number);
  routes->since = has_same_shards ? before->since : std::max(context_.time.now(), before->since + Clock::duration(1));
  std::vector<const ShardEntry*> missing;
  for_each_shard(entry, [&](const ShardEntry& shard, bool /*is_new*/) {
    const auto* own = shard.config.replica_on(context_.self);
    if (own == nullptr) return;
    const auto held = before->replicas.find(shard.number);
    const bool is_held = held != before->replicas.end() && held->second->since() == own->id.since;
    is_held ? void(routes->replicas.insert(*held)) : missing.push_back(&shard);
  });
  try {
    open_replicas(shared, missing, *routes);
  } catch (const std::exception& error) {
    // Without every shard's last sequence, a standalone node might draw one again.
    if (context_.is_standalone && !has_listed_) throw;
    spdlog::error("cannot open a copy of {}: {}", shared->name, error.what());
    incomplete_.insert(shared->name);
  }

  const auto roster = context_.directory.roster();
  const auto self = roster->nodes.find(context_.self);
  shared->sequencer.set_window(self == roster->nodes.end() ? 0 : self->second.lane, entry.ticks);
  // This comes before the routes are published, so that a new replica gets its assignment before anything else.
  assign(*before, *routes, reassigns_all || !missing.empty());
  database->follow(routes);
  // The definitions may have changed since a replica was opened.
  for (const auto* shard : missing) {
    if (routes->replicas.contains(shard->number)) routes->replicas[shard->number]->data()->follow_definitions();
  }
  erase_replicas(database, *before, *routes);
  context_.controller.wake(shared->name);
}

void ReplicaManager::follow(const std::string& name, const EtcdValue& stored) {
  auto entry = stored.version > 0 ? std::optional(decode_record<DatabaseEntry>(stored.value)) : std::nullopt;
  auto database = catalog_.find(name);
  if (database && entry && database->uuid() == entry->record.uuid) return follow(database, std::move(*entry), false);
  if (database) {
    catalog_.remove(database);
    erase_replicas(database, *clear_routes(*database->shared()), {});
    forget_designs(database->uuid());
  }
  if (!entry) return;
  database = std::make_shared<Database>(context_, entry->record);
  follow(database, std::move(*entry), true);
  catalog_.add(database, has_listed_ ? DatabaseEvents::Kind::created : DatabaseEvents::Kind::updated);
  context_.controller.wake(name);
}

void ReplicaManager::follow(const Listing& changes, bool has_new_roster) {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, stored] : changes) {
    if (name.starts_with(key::kDatabases)) follow(name.substr(key::kDatabases.size()), stored);
  }
  if (has_new_roster && has_listed_) {
    for (const auto& database : catalog_.list()) follow(database, database->shared()->routes()->entry, true);
  }
  has_listed_ = true;
}

void ReplicaManager::retry() {
  const std::lock_guard lock(mutex_);
  for (const auto& name : std::exchange(incomplete_, {})) {
    if (const auto database = catalog_.find(name)) follow(database, database->shared()->routes()->entry, true);
  }
  if (is_starting_ && has_listed_ && incomplete_.empty()) erase_unclaimed();
}

bool ReplicaManager::is_verified() {
  const std::lock_guard lock(mutex_);
  return has_listed_ && incomplete_.empty() && std::ranges::all_of(catalog_.list(), [](const auto& database) {
           const auto routes = database->shared()->routes();
           return std::ranges::all_of(routes->replicas,
                                      [](const auto& replica) { return replica.second->is_verified(); });
         });
}

void ReplicaManager::close() {
  const std::lock_guard lock(mutex_);
  for (const auto& database : catalog_.list()) {
    for (const auto routes = clear_routes(*database->shared()); const auto& [number, replica] : routes->replicas)
      replica->close(false);
  }
}

void ReplicaManager::forget_designs(const std::string& uuid) const {
  try {
    context_.store.set_designs(uuid, {});
  } catch (const Error& error) {
    spdlog::error("a deleted database's design documents stay on the disk until the next start: {}", error.what());
  }
}

void ReplicaManager::erase_unclaimed() {
  Batch batch(context_.engine);
  for (const auto& [name, record] : unclaimed_) CatalogStore::remove_replica(batch, record);
  batch.commit(Durability::logged);
  for (const auto& [name, record] : std::exchange(unclaimed_, {})) context_.reclaimer.erase(record.id);
  is_starting_ = false;

  auto deleted = context_.store.databases_with_designs();
  for (const auto& database : catalog_.list()) deleted.erase(database->uuid());
  for (const auto& uuid : deleted) forget_designs(uuid);
}

}  // namespace sectional::cluster
