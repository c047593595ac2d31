#pragma once

#include "server/cluster/catalog/cluster_database.hpp"
#include "storage/catalog/member_store.hpp"

namespace sectional::cluster {

/// Opens, instructs and erases this node's copies as the databases' entries say. One thread calls it at a time.
class ReplicaManager {
 public:
  /// It blocks.
  explicit ReplicaManager(const Context& context);

  /// Makes the entry the database's. False if some copy could not be opened, which a later call tries again.
  /// With `instructs_all`, copies whose orders are the same get them too.
  bool follow(ClusterDatabase& database, DatabaseEntry entry, bool instructs_all);
  /// Closes a database's copies for good.
  static void close(SharedDatabase& database, bool erases);
  /// Once every entry has been followed: erases the stored copies that none has.
  void erase_unclaimed();

 private:
  void open_replicas(const std::shared_ptr<SharedDatabase>& database, const std::vector<const ShardEntry*>& shards,
                     Routes& routes);

  bool is_verified(const ShardEntry& shard) const;

  const Context& context_;
  /// Until `erase_unclaimed`, the copies that it opens are those that the node had before it started.
  bool is_starting_ = true;
  /// Those that were there at the start, by database, shard and stay.
  std::map<std::tuple<std::string, std::uint64_t, std::uint64_t>, ReplicaRecord> unclaimed_;
};

}  // namespace sectional::cluster
