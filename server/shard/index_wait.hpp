#pragma once

#include "server/shard/shard.hpp"

namespace sectional {

/// Blocks until an index has the shards' changes up to `sequence`, or gives the error of one on which it has failed.
/// It calls `check` ten times a second, which ends the wait by throwing.
std::optional<Error> wait_for_index(const std::vector<ShardReads*>& shards, IndexId index, Sequence sequence,
                                    const std::function<void()>& check);

}  // namespace sectional
