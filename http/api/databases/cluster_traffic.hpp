#pragma once

#include "http/request/request.hpp"
#include "server/limits/traffic_sketch.hpp"

// Each node counts the requests that clients send to it, so a database's traffic has to be gathered from all of them.

namespace sectional {

struct GatheredTraffic {
  RecentTraffic traffic;
  /// How many live nodes failed to report their traffic in time.
  std::uint64_t nodes_not_counted = 0;
};

/// Forwards the request to every other live node, with its caller's rights, and merges their traffic with this node's.
/// The route's handler must answer a forwarded request with `own_traffic`.
Task<GatheredTraffic> gather_traffic(Request& request);

/// This node's traffic for the request's database, in the form that `gather_traffic` parses.
Response own_traffic(const Request& request);

}  // namespace sectional
