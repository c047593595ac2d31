#pragma once

#include "query/index/index_state.hpp"

namespace sectional {

/// For an index that is behind, the sequence up to which it has all of a scope's changes: one below the first change
/// that it lacks. That may be far above its checkpoint, since other shards drew the sequences in between.
Sequence indexed_through(ShardReader& shard, const IndexState& state, const Scope& scope, Sequence last_of_scope);

}  // namespace sectional
