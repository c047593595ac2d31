#pragma once

#include "server/cluster/catalog/cluster_database.hpp"
#include "storage/catalog/member_store.hpp"

namespace sectional::cluster {

/// Opens, configures and erases this node's replicas as the databases' entries say. One thread calls it at a time.
class ReplicaManager {
 public:
  /// Reads the list of stored replicas. It blocks.
  explicit ReplicaManager(const Context& context);

  /// Applies an entry to the database and its replicas. Returns false if some replica could not be opened, which a
  /// later call tries again. With `reassigns_all`, even replicas whose assignment has not changed are given it again.
  bool follow(ClusterDatabase& database, DatabaseEntry entry, bool reassigns_all);
  /// Closes a database's replicas for good.
  static void close(SharedDatabase& database, bool erases);
  /// Erases the stored replicas that no entry lists. Call it once every entry has been followed.
  void erase_unclaimed();

 private:
  void open_replicas(const std::shared_ptr<SharedDatabase>& database, const std::vector<const ShardEntry*>& shards,
                     Routes& routes);

  bool is_verified(const ShardEntry& shard) const;

  const Context& context_;
  /// True until `erase_unclaimed`. The replicas that are opened meanwhile count as ones from before the node started.
  bool is_starting_ = true;
  /// The replicas found on disk at the start and not opened yet, by database uuid, shard number and `ReplicaId::since`.
  std::map<std::tuple<std::string, std::uint64_t, std::uint64_t>, ReplicaRecord> unclaimed_;
};

}  // namespace sectional::cluster
