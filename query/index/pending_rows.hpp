#pragma once

#include <map>
#include <optional>
#include <string>

#include "query/index/definition.hpp"
#include "storage/shard/shard_store.hpp"

namespace sectional {

/// The rows that an index's next steps will change, by key: the new value, or nothing for a removal.
using PendingRows = std::map<std::string, std::optional<std::string>, std::less<>>;

/// Computes the rows of the scope's documents that changed after `checkpoint`, without storing them. Returns nothing if
/// they are too many to hold in memory. `shard` must be a snapshot. The call blocks.
std::optional<PendingRows> compute_pending_rows(ShardReader& shard, const IndexDefinition& definition,
                                                const Scope& scope, Sequence checkpoint);

}  // namespace sectional
