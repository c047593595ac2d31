#pragma once

#include <string>

#include "storage/shard/shard_store.hpp"

namespace sectional {

/// An id of the scope that none of its live documents sorts before. `shard` must be a snapshot, with these `counters`.
///
/// Where ids follow time and old documents expire, a scope starts with a run of erased keys, which a scan would step
/// over until compaction drops them. So the scope's first id is cached with its sequence. Only a document that has
/// changed since then can be live before it.
std::string id_before_live_documents(ShardReader& shard, const Scope& scope, const Counters& counters);

}  // namespace sectional
