#pragma once

#include "server/catalog/catalog.hpp"
#include "server/shard/reclaimer.hpp"

namespace sectional {

class ShardWorkers;

/// The databases of a standalone node.
class LocalCatalog final : public Catalog {
 public:
  /// Opens every database.
  LocalCatalog(CatalogStore& store, const Services& services, ShardWorkers& workers, Reclaimer& reclaimer);

  void drop(Database& database) override;
  std::unique_ptr<NewShards> reserve_shards(Database& database, const std::vector<HashRange>& ranges) override;
  JobStore& jobs() override { return store_; }

 private:
  class Reserved;

  bool store_new(DatabaseRecord record, std::uint32_t shards, std::uint64_t copies) override;
  void update(Database& database, const std::function<void(DatabaseRecord&)>& change) override;
  /// Locks out other changes of the catalog. Throws `not_found` if the database has been deleted.
  std::unique_lock<std::mutex> lock_existing(const Database& database);
  void discard(const Layout& shards);

  CatalogStore& store_;
  ShardWorkers& workers_;
  Reclaimer& reclaimer_;
  std::mutex change_mutex_;
};

}  // namespace sectional
