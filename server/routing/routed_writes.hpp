#pragma once

#include "server/routing/routing.hpp"

// Sends writes and waits for indexes to the primaries of shards, without blocking. A write that is refused, or whose
// reply is lost, is sent again for as long as a failover takes (`RetryPolicy`). `Receipts` keep it from being carried
// out twice.

namespace sectional::cluster {

/// Sends each edit to the shard that owns it. A retry looks the shard up again.
void send_edits(const std::shared_ptr<SharedDatabase>& database, WriteRequest request, WriteCallback done);

/// `selection` must be exactly one shard.
void send_mutations(const std::shared_ptr<SharedDatabase>& database, const ShardSelection& selection, WriteKind kind,
                    std::vector<Mutation> mutations, ApplyCallback done);

/// The same for one shard, but it blocks, and throws the error.
void apply_and_wait(const std::shared_ptr<SharedDatabase>& database, const ShardSelection& selection, WriteKind kind,
                    std::vector<Mutation> mutations);

/// Calls back once the index has the selected shards' changes up to `sequence`, has failed or is gone, or a primary has
/// changed. There is no call if the caller has released `callback` by then.
void send_index_wait(const std::shared_ptr<SharedDatabase>& database, const ShardSelection& selection, IndexId index,
                     Sequence sequence, const std::shared_ptr<IndexCallback>& callback);

}  // namespace sectional::cluster
