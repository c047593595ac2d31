#pragma once

#include "http/request/request.hpp"

// The `partition` option of queries, which confines them as the path `/{db}/_partition/{key}` does. It grants no
// rights: those follow from the path, or from a list of `partitions`.

namespace sectional {

/// The request's scope, narrowed to the partition that the `partition` member of `options` names, if any.
/// Throws a 400 if the database is not partitioned, or the request is already confined to another partition.
Scope scope_named_by(const Request& request, JsonView options);

/// Confines a global request to a partition. Partition limits and timeouts apply, and it counts against that partition.
void enter_scope(Request& request, Scope scope);

/// Confines the request to the partition that its query string or body names. Throws a 400 if the path, the query
/// string and the body name different partitions.
void take_partition_option(Request& request, JsonView body);

/// The partitions that a query's body lists as `partitions`, sorted and each once. Throws a 400 for a bad list.
std::vector<PartitionKey> partitions_listed_in(const Request& request, JsonView body);

/// Confines the request to the partitions that its body lists, if any. Call it after `take_partition_option`.
void take_partition_list(Request& request, JsonView body);
/// Throws a 400 if `options` list partitions, for a route that would otherwise answer for them all.
void refuse_partition_list(const Request& request, JsonView options);

}  // namespace sectional
