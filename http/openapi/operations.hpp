#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sectional::openapi {

/// A route's documentation, beyond what the route table holds. Schema names refer to the files in `parts/`.
struct Operation {
  std::string_view methods;
  /// The path in OpenAPI's notation, with parameters defined in `parts/api.json`. A leading `{scope}` stands for both a
  /// database and a partition. The required rights come from the route that the path matches.
  std::string_view path;
  std::string_view summary;
  /// The responses, separated by commas: each a status and its body's schema, or a status alone for a shared response.
  /// The errors implied by the route's rights, its database and its input are added automatically.
  std::string_view answers;
  /// The schema of the body of `POST` and `PUT`.
  std::string_view body;
  /// An object's schema, whose properties are the query string's parameters.
  std::string_view query;
};

struct Topic {
  std::string_view name;
  std::vector<Operation> operations;
};

std::vector<Topic> topics();

/// The API in OpenAPI 3.1, as JSON. It joins `parts/api.json`, the schemas in the other files there, the operations and
/// the route table. Throws `std::logic_error` if an operation matches no route or names an undefined component.
std::string describe_api();

}  // namespace sectional::openapi
