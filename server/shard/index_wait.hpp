#pragma once

#include "server/shard/shard.hpp"

namespace sectional {

/// Blocks until an index has the shards' changes up to `sequence`. Returns the error if it fails on any shard. It calls
/// `check` ten times a second, which may end the wait by throwing.
std::optional<Error> wait_for_index(const std::vector<Shard*>& shards, IndexId index, Sequence sequence,
                                    const std::function<void()>& check);

}  // namespace sectional
