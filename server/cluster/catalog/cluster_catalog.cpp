#include "server/cluster/catalog/cluster_catalog.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/directory/planner.hpp"
#include "model/not_found.hpp"
#include "server/cluster/catalog/reserved_shards.hpp"
#include "server/peers/commit_notifier.hpp"
#include "server/peers/controller_inbox.hpp"
#include "server/peers/messenger.hpp"
#include "server/replica/hosted_replica.hpp"

namespace sectional::cluster {
namespace {

constexpr std::size_t kMostJobsAtOnce = 64;
/// etcd takes 1.5 MB in a request, and a database's entry has to hold its shards too.
constexpr std::size_t kMostSecurityBytes = 512 * 1024;

}  // namespace

std::shared_ptr<ClusterDatabase> ClusterCatalog::named(const std::string& name) const {
  return std::static_pointer_cast<ClusterDatabase>(find(name));
}

std::shared_ptr<ClusterDatabase> ClusterCatalog::named(const ShardNames& names) const {
  auto database = named(names.database);
  if (!database || database->uuid() != names.uuid) throw no_such_database();
  return database;
}

std::vector<std::shared_ptr<ClusterDatabase>> ClusterCatalog::all() const {
  std::vector<std::shared_ptr<ClusterDatabase>> databases;
  for (const auto& database : list()) databases.push_back(std::static_pointer_cast<ClusterDatabase>(database));
  return databases;
}

void ClusterCatalog::follow(ClusterDatabase& database, DatabaseEntry entry, bool reassigns_all) {
  if (!replica_manager_.follow(database, std::move(entry), reassigns_all)) incomplete_.insert(database.name());
  context_.controller.wake(database.name());
}

void ClusterCatalog::follow(const std::string& name, const EtcdValue& stored) {
  auto entry = stored.version > 0 ? std::optional(decode_record<DatabaseEntry>(stored.value)) : std::nullopt;
  auto database = named(name);
  if (database && entry && database->uuid() == entry->record.uuid) return follow(*database, std::move(*entry), false);
  if (database) {
    database->shared()->is_deleted = true;
    remove(*database);
    ReplicaManager::close(*database->shared(), true);
    forget_designs(database->uuid());
  }
  if (!entry) return;
  database = std::make_shared<ClusterDatabase>(context_, entry->record, services_);
  follow(*database, std::move(*entry), true);
  add(database, has_listed_ ? DatabaseEvents::Kind::created : DatabaseEvents::Kind::updated);
  context_.controller.wake(name);
}

void ClusterCatalog::follow(const Listing& changes, bool has_new_roster) {
  const std::lock_guard lock(follow_mutex_);
  for (const auto& [name, stored] : changes) {
    if (name.starts_with(key::kDatabases)) follow(name.substr(key::kDatabases.size()), stored);
  }
  if (has_new_roster) {
    for (const auto& database : all()) follow(*database, database->shared()->routes()->entry, true);
  }
  has_listed_ = true;
}

void ClusterCatalog::retry() {
  const std::lock_guard lock(follow_mutex_);
  for (const auto& name : std::exchange(incomplete_, {})) {
    const auto database = named(name);
    if (database && !replica_manager_.follow(*database, database->shared()->routes()->entry, true))
      incomplete_.insert(name);
  }
  if (has_tidied_ || !has_listed_ || !incomplete_.empty()) return;
  replica_manager_.erase_unclaimed();
  auto deleted = context_.store.databases_with_designs();
  for (const auto& database : all()) deleted.erase(database->uuid());
  for (const auto& uuid : deleted) forget_designs(uuid);
  has_tidied_ = true;
}

void ClusterCatalog::forget_designs(const std::string& uuid) const {
  try {
    context_.store.set_designs(uuid, {});
  } catch (const Error& error) {
    spdlog::error("a deleted database's design documents stay on the disk until the next start: {}", error.what());
  }
}

bool ClusterCatalog::is_verified() {
  const std::lock_guard lock(follow_mutex_);
  return has_listed_ && incomplete_.empty() && std::ranges::all_of(all(), [](const auto& database) {
           const auto routes = database->shared()->routes();
           return std::ranges::all_of(routes->replicas,
                                      [](const auto& replica) { return replica.second->is_verified(); });
         });
}

void ClusterCatalog::close() {
  const std::lock_guard lock(follow_mutex_);
  for (const auto& database : all()) ReplicaManager::close(*database->shared(), false);
}

bool ClusterCatalog::store_new(DatabaseRecord record, std::uint32_t shards, std::uint64_t replicas) {
  bool is_free = false;
  context_.directory.update(key::kDatabases + record.name, [&](std::optional<std::string>& value) {
    if (is_free = !value; !is_free) return false;
    DatabaseEntry entry{.record = record, .replicas = replicas, .designs = ""};
    entry.shards = new_shards(entry, even_ranges(shards), *context_.directory.roster());
    value = encode_record(entry);
    return true;
  });
  context_.messenger.barrier();
  return is_free;
}

void ClusterCatalog::drop(Database& database) {
  context_.directory.update(key::kDatabases + database.name(), [&](std::optional<std::string>& value) {
    if (!value || decode_record<DatabaseEntry>(*value).record.uuid != database.uuid()) throw no_such_database();
    value.reset();
    return true;
  });
  if (const auto timeline = key::kTimelines + database.uuid(); context_.directory.find(timeline).version > 0) {
    context_.directory.try_commit({{timeline}});
  }
  context_.messenger.barrier();
}

void ClusterCatalog::update(Database& database, const std::function<void(DatabaseRecord&)>& change) {
  static_cast<ClusterDatabase&>(database).change([&](DatabaseEntry& entry) {
    change(entry.record);
    if (entry.record.security.size() <= kMostSecurityBytes) return true;
    throw Error::too_large("In a cluster, a security object has at most 512 KiB.");
  });
  context_.messenger.barrier();
}

std::unique_ptr<NewShards> ClusterCatalog::reserve_shards(Database& database, const std::vector<HashRange>& ranges) {
  return cluster::reserve_shards(static_cast<ClusterDatabase&>(database), ranges);
}

void ClusterCatalog::complete_events(Budget& budget) const {
  context_.notifier.catch_up(budget);
}

std::vector<SavedJob> ClusterCatalog::jobs(const std::string& key_prefix) const {
  std::vector<SavedJob> jobs;
  for (const auto& [name, stored] : context_.directory.list(key::kJobs + key_prefix)) {
    jobs.push_back({name.substr(key::kJobs.size()), stored.value});
  }
  return jobs;
}

void ClusterCatalog::save_jobs(const std::vector<SavedJob>& jobs) {
  std::vector<Put> puts;
  for (const auto& job : jobs) {
    puts.push_back({key::kJobs + job.key, job.json});
    if (puts.size() < kMostJobsAtOnce && &job != &jobs.back()) continue;
    if (!context_.directory.try_commit(std::exchange(puts, {}))) throw Error::overloaded();
  }
}

void ClusterCatalog::erase_job(const std::string& key) {
  if (!context_.directory.try_commit({{key::kJobs + key}})) throw Error::overloaded();
}

}  // namespace sectional::cluster
