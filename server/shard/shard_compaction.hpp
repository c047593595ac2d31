#pragma once

#include "server/shard/shard.hpp"

// Erasing what a local shard no longer needs. Every function blocks.

namespace sectional {

/// Every index of the shard must have its changes up to `indexed_to`, since the purges up to there are forgotten.
void compact_shard(Shard& shard, const ShardStore& store, Sequence indexed_to, Compaction kind,
                   std::atomic<bool>& cancelled);

/// Nothing may be writing to the log.
void erase_log(const ShardStore& store);

/// Call it only while the shard is being opened, when no upload is in progress.
void erase_unfinished_uploads(const ShardStore& store);

}  // namespace sectional
