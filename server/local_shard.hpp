#pragma once

#include <memory>

#include "server/shard.hpp"
#include "server/shard_workers.hpp"

namespace sectional {

/// A shard in this node's store.
std::unique_ptr<Shard> open_local_shard(std::shared_ptr<ShardStore> store, std::shared_ptr<Sequencer> sequencer,
                                        ShardWorkers& workers, Indexer& indexer);

}  // namespace sectional
