#pragma once

#include <set>

#include "server/catalog/catalog.hpp"
#include "server/cluster/catalog/replica_manager.hpp"

namespace sectional::cluster {

/// The catalog of the databases that etcd lists. A change is acknowledged once every node that can serve knows of it.
class ClusterCatalog final : public Catalog, JobStore {
 public:
  ClusterCatalog(const Context& context, const Services& services)
      : Catalog(services), context_(context), replica_manager_(context) {}

  /// Brings the databases and their replicas in line with changed etcd keys. The directory's observer calls it.
  void follow(const Listing& changes, bool has_new_roster);
  /// Opens the replicas that could not be opened before.
  void retry();
  /// Whether every replica of this node is open, and its log is known to hold all that it has ever confirmed.
  bool is_verified();
  /// Closes every replica.
  void close();

  /// The database with that name and uuid. Throws `not_found` if there is none.
  std::shared_ptr<ClusterDatabase> named(const ShardNames& names) const;
  /// The database of that name, or null if there is none.
  std::shared_ptr<ClusterDatabase> named(const std::string& name) const;
  std::vector<std::shared_ptr<ClusterDatabase>> all() const;

  void drop(Database& database) override;
  std::unique_ptr<NewShards> reserve_shards(Database& database, const std::vector<HashRange>& ranges) override;
  JobStore& jobs() override { return *this; }
  void complete_events(Budget& budget) const override;

 private:
  bool store_new(DatabaseRecord record, std::uint32_t shards, std::uint64_t replicas) override;
  void update(Database& database, const std::function<void(DatabaseRecord&)>& change) override;
  std::vector<SavedJob> jobs(const std::string& key_prefix) const override;
  void save_jobs(const std::vector<SavedJob>& jobs) override;
  void erase_job(const std::string& key) override;

  void follow(const std::string& name, const EtcdValue& stored);
  void forget_designs(const std::string& uuid) const;
  void follow(ClusterDatabase& database, DatabaseEntry entry, bool reassigns_all);

  const Context& context_;
  std::mutex follow_mutex_;
  ReplicaManager replica_manager_;
  /// The names of the databases with a replica that could not be opened.
  std::set<std::string> incomplete_;
  bool has_listed_ = false;
  /// Whether what the folder held at the start of deleted databases and moved shards has been erased.
  bool has_tidied_ = false;
};

}  // namespace sectional::cluster
