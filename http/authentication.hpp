#pragma once

#include "http/routes.hpp"

namespace sectional {

/// Sets the request's user from its `Authorization` header. A wrong password throws `unauthorized`; a header that is
/// not basic authentication leaves the request anonymous.
Task<void> authenticate(Request& request);

/// Throws `unauthorized`. The only accounts are server admins, who may do everything.
void authorise(const Request& request, Access access);

}  // namespace sectional
