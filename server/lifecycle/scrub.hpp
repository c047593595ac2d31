#pragma once

#include <stop_token>

#include "server/catalog/catalog.hpp"
#include "server/lifecycle/partition_deletion.hpp"

namespace sectional {

/// Takes the bytes of erased partitions out of this node's files: out of its replicas' logs and indexes, and then out
/// of the store's files, where replicas that the node has dropped may have left some too. Returns the ids of the jobs
/// that it has done that for. The others are not ready, as while a replica is out of sync. It blocks.
std::vector<std::string> scrub_node(const cluster::Context& context, const Catalog& catalog,
                                    const std::vector<PartitionDeletion>& erasures, const std::stop_token& stop);

}  // namespace sectional
