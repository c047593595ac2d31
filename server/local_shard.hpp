#pragma once

#include <memory>

#include "server/shard.hpp"
#include "server/shard_workers.hpp"

namespace sectional {

/// A shard in this node's store. It fills in `target.indexes`. It blocks, unless the shard `is_new`.
std::unique_ptr<Shard> open_local_shard(WriteTarget target, Tenant tenant, ShardWorkers& workers, Indexer& indexer,
                                        bool is_new);

}  // namespace sectional
