#pragma once

#include "http/routing/router.hpp"

namespace sectional {

struct Document;

/// The server-wide checks: throws `unauthorized` if the route needs a login or a server admin and the caller falls
/// short. Under `require_valid_user`, every route needs a login except logging in and out.
void authorise_on_server(const Request& request, const RouteMatch& match);

/// Whether the caller's right to a query depends on the partitions that its body lists. If so, `Request::partitions`
/// must be set before `authorise_in_database`.
bool depends_on_partition_list(const Request& request, const RouteMatch& match);

/// Throws `unauthorized` or `forbidden` unless the caller may use the route in the request's database and scope.
/// Sets what the request's author may write.
void authorise_in_database(Request& request, const RouteMatch& match);

/// Whether the documents of the request's database hold password hashes or credentials.
bool shows_secrets(const Request& request);

/// Removes what the caller may not see from a revision about to be sent: the credentials of another user's replication.
void hide_secrets(const Request& request, Document& revision);

/// Whether anonymous callers are refused everywhere.
bool requires_login(const Settings& settings);

}  // namespace sectional
