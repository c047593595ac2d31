#pragma once

#include "http/request/request.hpp"
#include "server/peers/status.hpp"

namespace sectional {

/// The shards of the request's database, with their replicas. A standalone node holds the only replica of each.
std::vector<cluster::ShardStatus> placement_of(const Request& request);

}  // namespace sectional
