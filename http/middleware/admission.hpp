#pragma once

#include "http/routing/routes.hpp"

namespace sectional {

/// Makes an authorised request its database's: it counts against that one's rate limit, threads and memory.
/// Throws `too_many_requests`.
void admit(Request& request, const Route& route);

/// Claims the memory that an answer holds until its client has taken it. Throws `service_unavailable`, but not for the
/// answer to a write, which must be reported.
void claim_for_answer(const Request& request, const Response& response, MemoryClaim& claim);

}  // namespace sectional
