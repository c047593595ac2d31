#pragma once

#include <string>

namespace sectional::openapi {

/// The API in OpenAPI 3.1, as JSON. It joins `parts/api.json`, the schemas in the other files there, the operations and
/// the route table. Throws `std::logic_error` if an operation matches no route or names an undefined component.
std::string describe_api();

}  // namespace sectional::openapi
