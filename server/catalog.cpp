#include "server/catalog.hpp"

#include <spdlog/spdlog.h>

#include "config/settings.hpp"
#include "model/crypto.hpp"
#include "server/access/security.hpp"

namespace sectional {
namespace {

/// A shard that is not erased now keeps its mark in the catalog, and is erased after the next start.
void reclaim_later(CatalogStore& store, ThreadPool& reclaimer, ShardId shard) {
  std::ignore = reclaimer.try_post([&store, shard] {
    try {
      store.reclaim(shard);
    } catch (const std::exception& error) {
      spdlog::error("cannot erase a deleted shard: {}", error.what());
    }
  });
}

void require_existing(const Database& database) {
  if (database.is_deleted()) throw Error::not_found("Database does not exist.");
}

}  // namespace

void check_shard_count(std::uint64_t count, const Settings& settings) {
  if (count == 0 || count > settings.max_q()) {
    throw Error::bad_request("The `q` value should be an integer from 1 to " + std::to_string(settings.max_q()) + ".");
  }
}

Catalog::Catalog(CatalogStore& store, const Services& services, ThreadPool& reclaimer)
    : store_(store), services_(services), reclaimer_(reclaimer) {
  for (const auto& record : store.databases()) {
    add(std::make_shared<Database>(record, services, false), DatabaseEvents::Kind::updated);
  }
  for (const auto shard : store.dropped_shards()) reclaim_later(store, reclaimer, shard);
}

std::shared_ptr<Database> Catalog::find(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  const auto found = databases_.find(name);
  return found == databases_.end() ? nullptr : found->second;
}

std::shared_ptr<Database> Catalog::at(std::string_view name) const {
  auto database = find(name);
  if (!database) throw Error::not_found("Database does not exist.");
  return database;
}

std::vector<std::shared_ptr<Database>> Catalog::list(const KeyRange& names) const {
  const std::shared_lock lock(mutex_);
  std::vector<std::shared_ptr<Database>> found;
  for (auto at = databases_.lower_bound(names.begin); at != databases_.end() && names.contains(at->first); ++at) {
    found.push_back(at->second);
  }
  return found;
}

void Catalog::create(const std::string& name, bool partitioned, std::uint64_t shards,
                     std::optional<bool> global_by_default) {
  const auto& settings = services_.settings;
  check_database_name(name);
  if (partitioned && name.starts_with('_')) throw Error::bad_request("Cannot partition a system database");
  check_shard_count(shards, settings);

  const std::lock_guard change(change_mutex_);
  if (find(name)) {
    throw Error(ErrorKind::precondition_failed, "file_exists",
                "The database could not be created, the file already exists.");
  }
  const DatabaseRecord draft{name, random_uuid(), std::time(nullptr), partitioned,
                             partitioned && !global_by_default.value_or(settings.default_index_scope.is("global"))};
  auto database = std::make_shared<Database>(store_.create(draft, static_cast<std::uint32_t>(shards)), services_, true);
  add(std::move(database), DatabaseEvents::Kind::created);
}

void Catalog::add(std::shared_ptr<Database> database, DatabaseEvents::Kind event) {
  const auto name = database->name();
  subscriptions_[name] = events_.follow(name, database->signal());
  const std::lock_guard lock(mutex_);
  databases_[name] = std::move(database);
  events_.record(name, event);
}

void Catalog::end_feeds() {
  const std::lock_guard change(change_mutex_);
  subscriptions_.clear();
  events_.signal().close();
  for (const auto& database : list()) database->signal().close();
}

void Catalog::drop(std::string_view name) {
  const std::lock_guard change(change_mutex_);
  const auto database = at(name);
  const auto record = database->record();
  store_.drop(record);
  database->mark_deleted();
  discard(*database->layout());
  {
    const std::lock_guard lock(mutex_);
    databases_.erase(record.name);
  }
  subscriptions_.erase(record.name);
  database->signal().close();
  events_.record(record.name, DatabaseEvents::Kind::deleted);
}

void Catalog::set_limit(Database& database, std::uint64_t HistoryLimits::* which, std::uint64_t limit) {
  const std::lock_guard change(change_mutex_);
  require_existing(database);
  auto record = database.record();
  record.limits.*which = limit;
  store_.update(record);
  database.set_limits(record.limits);
}

void Catalog::set_security(Database& database, std::shared_ptr<const Security> security) {
  const std::lock_guard change(change_mutex_);
  require_existing(database);
  auto record = database.record();
  record.security = security->json();
  store_.update(record);
  database.set_security(std::move(security));
}

void Catalog::replace_shards(Database& database, const Layout& added, const SavedJob& job) {
  const std::lock_guard change(change_mutex_);
  require_existing(database);
  const auto before = database.layout();
  const auto replaced = before->overlapping(added);
  auto after = before->with(added);
  auto record = database.record();
  record.shards = after.places;
  store_.replace_shards(record, replaced.places, job);
  database.map().replace(std::make_shared<Layout>(std::move(after)));
  discard(replaced);
}

Layout Catalog::reserve_shards(const Database& database, const std::vector<HashRange>& ranges) {
  const std::lock_guard change(change_mutex_);
  Layout reserved{store_.reserve_shards(ranges)};
  for (const auto& place : reserved.places) reserved.shards.push_back(database.open_new_shard(place.id));
  return reserved;
}

void Catalog::discard(const Layout& shards) {
  for (std::size_t i = 0; i < shards.places.size(); ++i) {
    shards.shards[i]->drop([&store = store_, &reclaimer = reclaimer_, shard = shards.places[i].id] {
      reclaim_later(store, reclaimer, shard);
    });
  }
}

}  // namespace sectional
