#pragma once

#include "server/shard/shard.hpp"

// Erasing what a local shard no longer needs. Every function blocks.

namespace sectional {

/// Commits mutations on the shard's primary, or throws.
using ApplyAndWait = std::function<void(std::vector<Mutation>)>;

/// Every index of the shard must have its changes up to `indexed_to`, since the purges up to there are forgotten.
void compact_shard(const ApplyAndWait& apply, const ShardStore& store, Sequence indexed_to, Compaction kind,
                   std::atomic<bool>& cancelled);

/// Call it only while the shard is being opened, when no upload is in progress.
void erase_unfinished_uploads(const ShardStore& store);

}  // namespace sectional
