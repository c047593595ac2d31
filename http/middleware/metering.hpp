#pragma once

#include "http/routing/routes.hpp"

// Holds a request to the quotas of the partitions that it names, and counts it in their usage.

namespace sectional {

/// Takes the request out of the rate of each partition in `Request::named` that has yet to admit it. If there is just
/// one, the request's work gets that partition's share of the threads. Throws `too_many_requests`.
Task<void> admit_partitions(Request& request);

/// For a large body whose partitions are not known before it is parsed: paces that work as the database's.
void pace_until_admitted(Request& request);

/// Adds the request and its answer to the usage of the partitions that have admitted it. The request must outlive the
/// response, whose later pieces are counted as they come.
void count_usage(Request& request, Response& response);

/// Whether the request's partition has been taking much time from others, so that its work must go in small steps.
bool must_give_way(const Request& request);
/// Charges the request's partition, if it has one, for work that has taken this long.
void charge_time(const Request& request, Clock::duration work);

}  // namespace sectional
