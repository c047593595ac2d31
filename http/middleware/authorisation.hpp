#pragma once

#include "http/routing/router.hpp"

namespace sectional {

struct Document;

/// Throws `unauthorized` unless the authenticated caller may use a route of the server as a whole, or, under
/// `require_valid_user`, any route.
void authorise_on_server(const Request& request, const RouteMatch& match);

/// Throws `unauthorized` or `forbidden` unless the caller may use the route in the request's database and scope.
/// Sets what the request's author may write.
void authorise_in_database(Request& request, const RouteMatch& match);

/// Removes from a revision that is about to be sent what the caller may not see: the logins of another's replication.
void hide_secrets(const Request& request, Document& revision);

/// Whether anonymous callers are refused everywhere.
bool requires_login(const Settings& settings);

}  // namespace sectional
