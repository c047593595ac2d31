#pragma once

#include "http/router.hpp"

namespace sectional {

/// Throws `unauthorized` unless the authenticated caller may use a route of the server as a whole, or, under
/// `require_valid_user`, any route.
void authorise_on_server(const Request& request, const RouteMatch& match);

/// Throws `unauthorized` or `forbidden` unless the caller may use the route in the request's database and scope.
/// Sets what the request's author may write.
void authorise_in_database(Request& request, const RouteMatch& match);

/// Whether anonymous callers are refused everywhere.
bool requires_login(const Settings& settings);

}  // namespace sectional
