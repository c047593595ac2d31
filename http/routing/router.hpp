#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "http/routing/routes.hpp"

namespace sectional {

/// The result of matching a request to the route table. Its views point into the segments that were matched.
struct RouteMatch {
  /// Null if no route takes this method on this path.
  const Route* route = nullptr;
  /// Without a route, the methods that the path takes; empty if the path is unknown.
  std::string allowed;
  std::optional<std::string_view> database;
  std::optional<std::string_view> partition;
  std::vector<std::string_view> arguments;
};

/// Whether the route's path names a database.
bool names_database(const Route& route);

RouteMatch match_route(std::string_view method, const std::vector<std::string>& segments);

}  // namespace sectional
