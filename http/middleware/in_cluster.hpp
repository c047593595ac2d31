#pragma once

#include "http/routing/routes.hpp"

// What it takes to answer a request on a member of a cluster.

namespace sectional {

/// Throws `service_unavailable` if the node has no lease, unless the route is only about the node itself.
void require_lease_for(const Request& request, const Route* route);

/// Runs the route's handler on the nodes that the route names.
Task<Response> handle_in_cluster(Request& request, const Route& route);

}  // namespace sectional
