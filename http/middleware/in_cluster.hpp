#pragma once

#include "http/routing/routes.hpp"

// The steps of serving a request that concern the cluster: the lease check, and forwarding to other nodes.

namespace sectional {

/// Throws `service_unavailable` if the node has no lease, unless the route is only about the node itself.
void require_lease_for(const Request& request, const Route* route);

/// Whether another node has passed on a client's read. That node counts it, limits it and logs it.
bool is_read_for_other_node(const Request& request, const Route* route);

/// Runs the route's handler on the node or nodes that its `Place` selects, forwarding the request where needed.
Task<Response> handle_in_cluster(Request& request, const Route& route);

}  // namespace sectional
