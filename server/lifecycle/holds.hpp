#pragma once

#include "server/catalog/database.hpp"

// A replicator leaves a checkpoint among its source's local documents. While that is recent, the source keeps the
// tombstones that the replicator has yet to read. Every function here blocks.

namespace sectional {

/// A checkpoint that has a sequence of this database, and has been written within `checkpoint_ttl`.
struct Hold {
  std::string id;
  /// The partition whose feed it follows, if it does not follow the whole database.
  Scope partition;
  Sequence sequence = 0;
  WallTime written;
};

/// The sequence that every hold on the whole database has passed. Without any, `Database::kLatest`.
Sequence passed_by_all(const Database& database, Budget& budget);
/// The same for the holds on one partition, read from a replica of its shard.
Sequence passed_by_all(const Database& database, ShardReader& shard, const PartitionKey& partition);

/// Up to `limit` holds that have yet to pass a tombstone, starting with the one that is furthest behind.
std::vector<Hold> holds_behind(const Database& database, std::size_t limit, Budget& budget);

}  // namespace sectional
