#pragma once

#include "server/routing/routing.hpp"

// Takes writes and waits to the primaries of shards, without blocking. What a node refuses is sent again as in
// `routing.hpp`; what may have been carried out never is.

namespace sectional::cluster {

/// To the shards that own the edits when they are taken.
void send_edits(const std::shared_ptr<SharedDatabase>& database, WriteRequest request, WriteCallback done);

/// The selection is one shard.
void send_mutations(const std::shared_ptr<SharedDatabase>& database, const ShardSelection& selection, WriteKind kind,
                    std::vector<Mutation> mutations, ApplyCallback done);

/// As `ShardReads::await_index`. It also ends when a primary changes.
void send_index_wait(const std::shared_ptr<SharedDatabase>& database, const ShardSelection& selection, IndexId index,
                     Sequence sequence, const std::shared_ptr<IndexCallback>& callback);

}  // namespace sectional::cluster
