#pragma once

#include <mutex>
#include <set>

#include "server/catalog/catalog.hpp"
#include "server/peers/shared_database.hpp"

namespace sectional::cluster {

/// Opens, configures and erases this node's databases and their replicas, as the directory's entries say. Any thread
/// may call it.
class ReplicaManager {
 public:
  /// Reads the list of stored replicas. It blocks.
  ReplicaManager(const Context& context, Catalog& catalog);

  /// Brings the databases and their replicas in line with changed keys. The directory's observer calls it.
  void follow(const Listing& changes, bool has_new_roster);
  /// Opens the replicas that could not be opened before. Once all are open, it erases what no entry lists.
  void retry();
  /// Whether every replica of this node is open, and its log is known to hold all that it has ever confirmed.
  bool is_verified();
  /// Closes every replica.
  void close();

 private:
  void follow(const std::string& name, const EtcdValue& stored);
  /// With `reassigns_all`, even replicas whose assignment has not changed are given it again.
  void follow(const std::shared_ptr<Database>& database, DatabaseEntry entry, bool reassigns_all);
  void assign(const Routes& before, const Routes& routes, bool reassigns_all) const;
  /// Erases the replicas of `before` that `now` does not have.
  void erase_replicas(const std::shared_ptr<Database>& database, const Routes& before, const Routes& now) const;
  void forget_designs(const std::string& uuid) const;
  void erase_unclaimed();
  void open_replicas(const std::shared_ptr<SharedDatabase>& database, const std::vector<const ShardEntry*>& shards,
                     Routes& routes);

  bool is_verified(const ShardEntry& shard) const;

  const Context& context_;
  Catalog& catalog_;
  std::mutex mutex_;
  /// The names of the databases with a replica that could not be opened.
  std::set<std::string> incomplete_;
  bool has_listed_ = false;
  /// True until `erase_unclaimed`. The replicas that are opened meanwhile count as ones from before the node started.
  bool is_starting_ = true;
  /// The replicas found on disk at the start and not opened yet, by database uuid, shard number and `ReplicaId::since`.
  std::map<std::tuple<std::string, std::uint64_t, std::uint64_t>, ReplicaRecord> unclaimed_;
};

}  // namespace sectional::cluster
