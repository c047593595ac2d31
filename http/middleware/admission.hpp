#pragma once

#include "http/routing/routes.hpp"

namespace sectional {

/// Charges an authorised request to its database's rate limit and its share of threads and memory.
/// Throws `too_many_requests`.
void admit(Request& request, const Route& route);

/// Claims the memory that a response holds until its client has read it. Throws `service_unavailable`, except for the
/// response to a write, whose outcome must be reported.
void claim_for_answer(const Request& request, const Response& response, MemoryClaim& claim);

}  // namespace sectional
