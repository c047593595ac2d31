#pragma once

#include "http/request/request.hpp"
#include "server/peers/status.hpp"

namespace sectional {

/// The copies of the request's database. A node that runs alone has the one copy of each shard.
std::vector<cluster::ShardStatus> placement_of(const Request& request);

}  // namespace sectional
