#include "server/standalone/local_catalog.hpp"

#include <spdlog/spdlog.h>

#include "model/not_found.hpp"
#include "server/standalone/local_database.hpp"

namespace sectional {

class LocalCatalog::Reserved final : public NewShards {
 public:
  Reserved(LocalCatalog& catalog, LocalDatabase& database, Layout shards)
      : catalog_(catalog),
        database_(database),
        shards_(std::move(shards)),
        replaced_(database.layout()->overlapping(shards_)) {
    database_.set_resharding(true);
  }

  ~Reserved() override {
    database_.set_resharding(false);
    if (!is_committed_) catalog_.discard(shards_);
    try {
      for (const auto& shard : replaced_.shards) local(shard).end_log();
    } catch (const std::exception& error) {
      spdlog::error("cannot erase a log of {}: {}", database_.name(), error.what());
    }
  }

  const Layout& layout() const override { return shards_; }

  void define_indexes(const IndexDefinitions& definitions) override {
    for (const auto& shard : shards_.shards) local(shard).define_indexes(definitions);
  }

  void commit(const SavedJob& job) override {
    const auto lock = catalog_.lock_existing(database_);
    auto after = database_.layout()->with(shards_);
    auto record = database_.record();
    record.shards = after.places;
    catalog_.store_.replace_shards(record, replaced_.places, job);
    is_committed_ = true;
    database_.map().replace(std::make_shared<Layout>(std::move(after)));
    catalog_.discard(replaced_);
  }

 private:
  LocalCatalog& catalog_;
  LocalDatabase& database_;
  const Layout shards_;
  const Layout replaced_;
  bool is_committed_ = false;
};

LocalCatalog::LocalCatalog(CatalogStore& store, const Services& services, ShardWorkers& workers, Reclaimer& reclaimer)
    : Catalog(services), store_(store), workers_(workers), reclaimer_(reclaimer) {
  for (const auto& record : store.databases()) {
    add(std::make_shared<LocalDatabase>(record, services, workers, store.timeline(record.uuid)),
        DatabaseEvents::Kind::updated);
  }
}

std::unique_lock<std::mutex> LocalCatalog::lock_existing(const Database& database) {
  std::unique_lock lock(change_mutex_);
  if (database.is_deleted()) throw no_such_database();
  return lock;
}

bool LocalCatalog::store_new(DatabaseRecord record, std::uint32_t shards, std::uint64_t /*copies*/) {
  const std::lock_guard change(change_mutex_);
  if (find(record.name)) return false;
  add(std::make_shared<LocalDatabase>(store_.create(std::move(record), shards), services_, workers_, std::nullopt),
      DatabaseEvents::Kind::created);
  return true;
}

void LocalCatalog::drop(Database& database) {
  const auto lock = lock_existing(database);
  store_.drop(database.record());
  database.mark_deleted();
  discard(*database.layout());
  remove(database);
}

void LocalCatalog::update(Database& database, const std::function<void(DatabaseRecord&)>& change) {
  const auto lock = lock_existing(database);
  auto record = database.record();
  change(record);
  store_.update(record);
  database.adopt(record);
}

std::unique_ptr<NewShards> LocalCatalog::reserve_shards(Database& database, const std::vector<HashRange>& ranges) {
  const auto lock = lock_existing(database);
  Layout reserved{store_.reserve_shards(ranges)};
  auto& owner = static_cast<LocalDatabase&>(database);
  for (const auto& place : reserved.places) reserved.shards.push_back(owner.open_new_shard(place.id));
  return std::make_unique<Reserved>(*this, owner, std::move(reserved));
}

void LocalCatalog::discard(const Layout& shards) {
  for (const auto& shard : shards.shards) reclaimer_.discard(local(shard));
}

}  // namespace sectional
