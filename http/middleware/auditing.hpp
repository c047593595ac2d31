#pragma once

#include "http/routing/router.hpp"
#include "server/shard/edit.hpp"

// Decides what of a request goes into the audit log. A row has a path, and never a body, a query string or a header.

namespace sectional {

/// The change that the edit would be in the audit log, without its status. Nothing unless it is of a user or a design
/// document.
std::optional<Request::Change> audited_change(const Database& database, const Edit& edit);

/// Whether an answered request has anything for `audit` to store.
bool needs_audit(const Request& request, const RouteMatch& match);
/// Stores the request's rows, and waits a moment for that, so that whoever gets the answer finds them.
Task<void> audit(Request& request, const RouteMatch& match, int status);

}  // namespace sectional
