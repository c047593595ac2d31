#pragma once

#include "http/request/request.hpp"

// The `partition` option of queries, which confines them as the path `/{db}/_partition/{key}` does. It grants no
// rights: those follow from the path alone.

namespace sectional {

/// The request's scope, narrowed to the partition that the `partition` member of `options` names, if any.
/// Throws a 400 if the database is not partitioned, or the request is already confined to another partition.
Scope scope_named_by(const Request& request, JsonView options);

/// Confines a global request to a partition. Partition limits and timeouts apply, and it counts as traffic there.
void enter_scope(Request& request, Scope scope);

/// Confines the request to the partition that its query string or body names. Throws a 400 if the path, the query
/// string and the body name different partitions.
void take_partition_option(Request& request, JsonView body);

}  // namespace sectional
