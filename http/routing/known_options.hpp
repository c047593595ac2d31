#pragma once

#include "http/routing/routes.hpp"

// Refuses options that would otherwise be ignored although the caller plainly meant them: a likely misspelling of a
// name that the route takes, and `partition` where the route would act on the whole database. Any other unknown name is
// assumed to be specific to some client, and is allowed. Both functions throw `bad_request`.

namespace sectional {

/// Checks the query string. Every request goes through it before its handler runs.
void check_query_options(const Request& request, Handler handler);

/// Checks the members of a JSON object, for a handler that takes options in its body.
void check_body_options(const Request& request, Handler handler, JsonView body);

/// Throws `bad_request` for any option in the query string but these. It is for a route that removes or changes data,
/// where no option may be ignored.
void require_known_options(const Request& request, std::initializer_list<std::string_view> known);

}  // namespace sectional
