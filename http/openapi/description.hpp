#pragma once

#include <string>

namespace sectional::openapi {

/// The API in OpenAPI 3.1, as JSON. It joins `parts/api.json`, the schemas in the other files there, the operations
/// and the route table. Throws `std::logic_error` if an operation leads to no route or names what no part has.
std::string describe_api();

}  // namespace sectional::openapi
