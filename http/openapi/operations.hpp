#pragma once

#include <string_view>
#include <vector>

namespace sectional::openapi {

/// What the route table does not say of a route. Names of schemas are those in `parts/`.
struct Operation {
  std::string_view methods;
  /// As OpenAPI writes it, with the parameters that `parts/api.json` describes. `{scope}` is as in `Route`.
  /// The router finds its route, which gives the rights that it needs.
  std::string_view path;
  std::string_view summary;
  /// Separated by commas: a status and its body's schema, or a status alone for one of the shared responses.
  /// The errors that follow from the route's rights, its database and its input are added.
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

}  // namespace sectional::openapi
