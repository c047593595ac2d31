#pragma once

#include "query/index/index_state.hpp"

namespace sectional {

/// The sequence up to which an index has all of a scope's changes, when it lacks later ones. That is just below
/// the first change that it lacks, and may be far above its checkpoint, since other shards drew the sequences between.
Sequence indexed_through(ShardReader& shard, const IndexState& state, const Scope& scope, Sequence last_of_scope);

}  // namespace sectional
