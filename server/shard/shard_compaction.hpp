#pragma once

#include "server/shard/shard.hpp"

// Erasing what a local shard no longer needs. All of it blocks.

namespace sectional {

/// Every index of the shard has its changes up to `indexed_to`.
void compact_shard(Shard& shard, const ShardStore& store, Sequence indexed_to, Compaction kind,
                   std::atomic<bool>& cancelled);

/// Nothing may be writing to the log.
void erase_log(const ShardStore& store);

/// For a shard that is being opened.
void erase_unfinished_uploads(const ShardStore& store);

}  // namespace sectional
