#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/ids.hpp"
#include "model/routing.hpp"
#include "storage/engine.hpp"

namespace sectional {

struct ShardPlace {
  ShardId id;
  HashRange range;
};

/// What the catalog knows of a database.
struct DatabaseRecord {
  std::string name;
  /// Tells it from earlier databases of the same name.
  std::string uuid;
  /// In seconds since 1970.
  std::int64_t created = 0;
  bool partitioned = false;
  /// The scope of a design document that names none.
  bool partitioned_by_default = false;
  std::uint64_t revs_limit = 1000;
  /// In the order of their ranges, which cover every hash.
  std::vector<ShardPlace> shards;
  /// The `_security` object's JSON. Empty until it is first set.
  std::string security;
};

/// The catalog family. Every change is synced. Calls block, and the caller runs one change at a time.
///
///     'u'                 the node's uuid
///     'n'                 the next shard id, a varint
///     'd' name            a `DatabaseRecord`, as a JSON object
///     'x' fixed64(shard)  a dropped shard whose data is still to be erased
class CatalogStore {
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
  /// Erases a dropped shard's data and its mark. It may run beside other changes.
  void reclaim(ShardId shard);

 private:
  Engine& engine_;
  std::string node_uuid_;
  std::uint64_t next_shard_ = 1;
};

}  // namespace sectional
