#pragma once

#include "http/request/request.hpp"
#include "server/limits/traffic_sketch.hpp"

// Each node counts the requests that clients send to it, so a database's traffic has to be gathered from all of them.

namespace sectional {

struct GatheredTraffic {
  RecentTraffic traffic;
  /// The nodes that are up and did not give theirs in time.
  std::uint64_t nodes_not_counted = 0;
};

/// Passes the request on to every other node that is up, with its caller's rights, and merges their traffic with this
/// node's. The route's handler must answer such a request with `own_traffic`.
Task<GatheredTraffic> gather_traffic(Request& request);

/// This node's traffic of the request's database, as `gather_traffic` reads it.
Response own_traffic(const Request& request);

}  // namespace sectional
