#pragma once

#include "http/request/request.hpp"

// The `partition` option of queries, which confines them as the path `/{db}/_partition/{key}` does. It grants no
// rights: those follow from the path alone.

namespace sectional {

/// The request's scope, narrowed to the partition that a JSON object's `partition` names, if it names one.
/// Throws a 400 if the database has no partitions, or the request is of another partition.
Scope scope_named_by(const Request& request, JsonView options);

/// Makes a global request one of that partition: its limits and its time limit apply, and it counts as its traffic.
void enter_scope(Request& request, Scope scope);

/// Enters the partition that the query string or the body names. Throws a 400 if any two of them and the path differ.
void take_partition_option(Request& request, JsonView body);

}  // namespace sectional
