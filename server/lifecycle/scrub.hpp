#pragma once

#include <stop_token>

#include "server/catalog/catalog.hpp"
#include "server/lifecycle/partition_deletion.hpp"

namespace sectional {

/// For each job's id and each replica, the last entry that may have anything of the partition. It lasts between tries.
using LogEnds = std::map<std::string, std::map<ShardId, std::uint64_t>>;

/// Takes the bytes of erased partitions out of this node's files: out of its replicas' logs and indexes, and then out
/// of the store's files, where replicas that the node has dropped may have left some too. Returns the ids of the jobs
/// that it has done that for. The others are not ready, as while a replica is out of sync. It blocks.
std::vector<std::string> scrub_node(const cluster::Context& context, const Catalog& catalog,
                                    const std::vector<PartitionDeletion>& erasures, LogEnds& log_ends,
                                    const std::stop_token& stop);

}  // namespace sectional
