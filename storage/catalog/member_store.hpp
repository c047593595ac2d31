#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "storage/catalog/catalog_store.hpp"

namespace sectional {

/// Says which locally stored shard (`id`) is this node's replica of a cluster's shard.
struct ReplicaRecord {
  /// The database's uuid, and the shard's number in it.
  std::string database;
  std::uint64_t number = 0;
  /// The configuration version that added the replica. It tells it from the node's earlier replicas of that shard.
  std::uint64_t since = 0;
  ShardId id{};
};

/// The data folder's half of a `cluster::FolderStamp`: a count that is compared with etcd's to detect an old folder.
struct StampRecord {
  std::uint64_t count = 0;
  /// Whether the node has stopped cleanly since the count was last raised.
  bool is_closed = false;
};

/// What a member of a cluster keeps in the catalog family. Any thread may call it, and the calls block.
///
///     'm' 'c' fixed64(shard)  the rest of a `ReplicaRecord`: a sized text and two varints
///     'm' 'd' uuid id         the body of a design document of that database, as the node last read it
///     'm' 'k' key             what etcd was last known to hold under that key
///     'm' 's'                 a `StampRecord`: two varints
class MemberStore {
 public:
  using Mirror = std::map<std::string, std::string>;

  MemberStore(Engine& engine, CatalogStore& catalog) : engine_(engine), catalog_(catalog) {}

  /// Whether the folder has joined a cluster, or has begun to.
  bool is_member() const { return !mirror().empty() || !replicas().empty(); }

  Mirror mirror() const;
  /// Updates the stored mirror of etcd; a null value erases its key. It reaches the disk before any later write.
  void change_mirror(const std::map<std::string, std::optional<std::string>>& changes, Durability durability);

  StampRecord stamp() const;
  /// The stamp is synced to disk before this returns.
  void set_stamp(StampRecord stamp);

  /// This node's copy of a database's design documents. etcd has their digest.
  DesignBodies designs(const std::string& database_uuid) const;
  void set_designs(const std::string& database_uuid, const DesignBodies& designs);
  /// The uuids of the databases that have design documents stored here.
  std::set<std::string> databases_with_designs() const;

  std::vector<ReplicaRecord> replicas() const;
  /// Allocates shards, which count as dropped until `add_replica` claims them.
  std::vector<ShardId> reserve_shards(std::size_t count);
  static void add_replica(Batch& batch, const ReplicaRecord& replica);
  /// Erases the record, and marks the replica's shard as dropped.
  static void remove_replica(Batch& batch, const ReplicaRecord& replica);

 private:
  Engine& engine_;
  CatalogStore& catalog_;
  std::mutex reserve_mutex_;
};

}  // namespace sectional
