#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/ids.hpp"
#include "model/routing.hpp"
#include "storage/catalog/timeline.hpp"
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
  /// `_purged_infos_limit` is only stored for clients to read back: a purge is kept until every index has seen it.
  std::uint64_t purges = 1000;
};

/// What a job needs to resume after a restart. The job's owner chooses the form of the key and of the JSON.
struct SavedJob {
  std::string key;
  std::string json;
};

/// Durable storage for jobs. Any thread may call it, and every method blocks.
class JobStore {
 public:
  virtual std::vector<SavedJob> jobs(const std::string& key_prefix) const = 0;
  void save_job(const SavedJob& job) { save_jobs({job}); }
  virtual void save_jobs(const std::vector<SavedJob>& jobs) = 0;
  virtual void erase_job(const std::string& key) = 0;

 protected:
  ~JobStore() = default;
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
  /// The shards in the order of their ranges, which cover every hash.
  std::vector<ShardPlace> shards;
  /// The `_security` object's JSON. Empty until it is first set.
  std::string security;
};

/// Reads and writes the catalog column family. Every change is synced. Calls block, and the caller must run one change
/// at a time. The keys are:
///
///     'u'                 the node's uuid
///     'n'                 the next shard id, a varint
///     'd' name            a `DatabaseRecord`, as a JSON object
///     'x' fixed64(shard)  a shard that no database has, and whose data is still to be erased
///     'j' key             a `SavedJob`
///     'r' uuid fixed64    a `Run` of that database, by its first sequence: its id as a fixed64
///     'm' ...             see `MemberStore`
class CatalogStore final : public JobStore {
 public:
  explicit CatalogStore(Engine& engine);

  const std::string& node_uuid() const { return node_uuid_; }
  std::vector<DatabaseRecord> databases() const;
  std::vector<ShardId> dropped_shards() const;

  /// Gives the database `count` new shards with even ranges, and stores it.
  DatabaseRecord create(DatabaseRecord record, std::uint32_t count);
  void update(const DatabaseRecord& record);
  /// Removes the database and marks its shards as dropped.
  void drop(const DatabaseRecord& record);
  /// Allocates shards, which count as dropped until `replace_shards` gives them to a database.
  std::vector<ShardPlace> reserve_shards(const std::vector<HashRange>& ranges);
  /// In one commit: stores the database with its new shards, drops the old ones, and saves the resharding job.
  void replace_shards(const DatabaseRecord& record, const std::vector<ShardPlace>& old, const SavedJob& job);

  // The methods below may run concurrently with other changes.

  std::vector<SavedJob> jobs(const std::string& key_prefix) const override;
  void save_jobs(const std::vector<SavedJob>& jobs) override;
  void erase_job(const std::string& key) override;
  Timeline timeline(const std::string& database_uuid) const;
  /// Records a run. Call it on the batch that holds the run's first write.
  static void add_run(Batch& batch, const std::string& database_uuid, Run run);

  /// Erases a dropped shard's data and its mark.
  void reclaim(ShardId shard);

  /// Sets or clears a shard's mark as dropped, in the batch that takes the shard from its owner or gives it one.
  static void set_dropped(Batch& batch, ShardId shard, bool is_dropped);
  /// Erases the database's record and runs, but does not drop its shards.
  static void forget(Batch& batch, const DatabaseRecord& record);

 private:
  std::vector<ShardPlace> take_shard_ids(Batch& batch, const std::vector<HashRange>& ranges);

  Engine& engine_;
  std::string node_uuid_;
  std::uint64_t next_shard_ = 1;
};

}  // namespace sectional
