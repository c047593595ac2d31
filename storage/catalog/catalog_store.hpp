#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/ids.hpp"
#include "model/routing.hpp"
#include "storage/engine/engine.hpp"

namespace sectional {

/// The bodies of a database's design documents, by their ids.
using DesignBodies = std::map<std::string, std::string>;

struct ShardPlace {
  ShardId id;
  HashRange range;
};

struct HistoryLimits {
  std::uint64_t revisions = 1000;
  /// How many of the latest purged revisions `_purged_infos` lists.
  std::uint64_t purges = 1000;
};

/// What a job needs to resume after a restart. The job's owner chooses the form of the key and of the JSON.
struct SavedJob {
  std::string key;
  std::string json;
};

/// What the catalog knows of a database.
struct DatabaseRecord {
  std::string name;
  /// Distinguishes the database from earlier ones of the same name.
  std::string uuid;
  /// In seconds since 1970.
  std::int64_t created = 0;
  bool partitioned = false;
  /// Whether a design document that does not state its scope is partitioned.
  bool partitioned_by_default = false;
  HistoryLimits limits;
  /// Only format 1 has shards here, in the order of their ranges. Now the directory lists them beside the record.
  std::vector<ShardPlace> shards;
  /// Only format 1 has the `_security` object's JSON here. Now the directory has a key for it.
  std::string security;
};

/// Says which locally stored shard (`id`) is this node's replica of a database's shard.
struct ReplicaRecord {
  /// The database's uuid, and the shard's number in it.
  std::string database;
  std::uint64_t number = 0;
  /// The configuration version that added the replica. It tells it from the node's earlier replicas of that shard.
  std::uint64_t since = 0;
  ShardId id{};
};

/// The shard ids from `first` through `last`.
struct ShardIdRange {
  ShardId first{};
  ShardId last{};
};

/// The data folder's half of a `cluster::FolderStamp`: a count that is compared with etcd's to detect an old folder.
struct StampRecord {
  std::uint64_t count = 0;
  /// Whether the node has stopped cleanly since the count was last raised.
  bool is_closed = false;
};

/// Reads and writes the catalog column family. Any thread may call it, and the calls block. The keys are:
///
///     'u'                     the node's uuid
///     'n'                     the next shard id, a varint
///     'x' fixed64(shard)      a shard that no database has, and whose data is still to be erased
///     'z'                     the `ShardIdRange` of reclaimed shards whose bytes may be in files: two varints
///     'j' key                 a `SavedJob` of this node alone
///     'm' 'c' fixed64(shard)  the rest of a `ReplicaRecord`: a sized text and two varints
///     'm' 'd' uuid id         the body of a design document of that database, as the node last read it
///     'm' 'k' key             the directory's value of that key: what etcd was last known to hold, on a member
///     'm' 's'                 a `StampRecord`: two varints
///     'd' name                only in format 1: a standalone node's `DatabaseRecord`, as a JSON object
class CatalogStore {
 public:
  using Mirror = std::map<std::string, std::string>;
  /// A key without a value is erased.
  using MirrorChanges = std::map<std::string, std::optional<std::string>>;

  explicit CatalogStore(Engine& engine);

  Engine& engine() const { return engine_; }
  const std::string& node_uuid() const { return node_uuid_; }

  /// The stored keys of the directory. A change reaches the disk before any later write does.
  Mirror mirror() const;
  void change_mirror(const MirrorChanges& changes, Durability durability);
  static void change_mirror(Batch& batch, const MirrorChanges& changes);

  StampRecord stamp() const;
  /// The stamp is synced to disk before this returns.
  void set_stamp(StampRecord stamp);

  /// This node's copy of a database's design documents. The directory has their digest.
  DesignBodies designs(const std::string& database_uuid) const;
  void set_designs(const std::string& database_uuid, const DesignBodies& designs);
  /// The uuids of the databases that have design documents stored here.
  std::set<std::string> databases_with_designs() const;

  std::vector<ReplicaRecord> replicas() const;
  /// Gives each record a new, empty shard, and stores it.
  void create_replicas(std::vector<ReplicaRecord>& replicas);
  /// Allocates a shard, which counts as dropped until `add_replica` claims it.
  ShardId reserve_shard();
  static void add_replica(Batch& batch, const ReplicaRecord& replica);
  /// Erases the record, and marks the replica's shard as dropped.
  static void remove_replica(Batch& batch, const ReplicaRecord& replica);
  std::vector<ShardId> dropped_shards() const;
  /// Erases a dropped shard's data and its mark.
  void reclaim(ShardId shard);
  /// Calls `scrub` with a range that covers all shards that have been reclaimed since it last returned, if any have.
  void scrub_reclaimed(const std::function<void(std::optional<ShardIdRange>)>& scrub);
  /// Has the next `scrub_reclaimed` cover every shard that there has been.
  void note_all_as_reclaimed();

  std::vector<SavedJob> jobs(const std::string& key_prefix) const;
  void save_job(const SavedJob& job);
  void erase_job(const std::string& key);

  std::vector<DatabaseRecord> format_1_databases() const;
  static void erase_format_1_database(Batch& batch, const std::string& name);

 private:
  /// `reserve_mutex_` must be held.
  void commit_with_next_shard(Batch& batch) const;

  std::optional<ShardIdRange> reclaimed() const;
  /// Widens the stored range of reclaimed shards, and commits the batch.
  void commit_as_reclaimed(Batch& batch, ShardIdRange shards);

  Engine& engine_;
  /// Guards the stored range of reclaimed shards, and the count of its changes.
  std::mutex reclaimed_mutex_;
  std::uint64_t reclaims_ = 0;
  std::string node_uuid_;
  std::mutex reserve_mutex_;
  std::uint64_t next_shard_ = 1;
};

}  // namespace sectional
