#pragma once

#include <map>
#include <optional>
#include <string>

#include "query/index/definition.hpp"
#include "storage/shard/shard_store.hpp"

namespace sectional {

/// What an index's next steps will change, by key: a row's new value, or with none its removal.
using PendingRows = std::map<std::string, std::optional<std::string>, std::less<>>;

/// Computes the rows of the scope's documents that changed after `checkpoint`, without storing them. Nothing if they
/// are too many to hold. `shard` must be a snapshot. It blocks.
std::optional<PendingRows> compute_pending_rows(ShardReader& shard, const IndexDefinition& definition,
                                                const Scope& scope, Sequence checkpoint);

}  // namespace sectional
