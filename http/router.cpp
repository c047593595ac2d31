#include "http/router.hpp"

#include <algorithm>
#include <set>

#include "model/text.hpp"

namespace sectional {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for_each_piece(text, separator, [&](std::string_view piece) { pieces.push_back(piece); });
  return pieces;
}

/// A pattern with the route of each method that it takes.
struct Path {
  std::string_view pattern;
  bool takes_database = false;
  bool takes_partition = false;
  /// The segments after the database or the partition.
  std::vector<std::string_view> parts;
  std::vector<std::pair<std::string_view, const Route*>> methods;

  bool matches(std::span<const std::string> segments, std::vector<std::string_view>& arguments) const {
    const bool open_ended = !parts.empty() && parts.back() == "{...}";
    if (open_ended ? segments.size() < parts.size() : segments.size() != parts.size()) return false;
    arguments.clear();
    for (std::size_t i = 0; i < segments.size(); ++i) {
      const auto part = parts[std::min(i, parts.size() - 1)];
      if (!part.starts_with('{')) {
        if (part != segments[i]) return false;
      } else if ((part == "{ddoc}" && !is_design_id(segments[i])) || (part == "{local}" && !is_local_id(segments[i]))) {
        return false;
      } else {
        arguments.emplace_back(segments[i]);
      }
    }
    return true;
  }

  std::string allowed() const {
    std::set<std::string_view> sorted;
    for (const auto& [method, route] : methods) sorted.insert(method);
    std::string list;
    for (const auto method : sorted) list.append(list.empty() ? "" : ",").append(method);
    return list;
  }
};

std::vector<Path> compile_routes() {
  std::vector<Path> paths;
  for (const auto& route : routes()) {
    auto path = std::ranges::find(paths, route.pattern, &Path::pattern);
    if (path == paths.end()) {
      path = paths.insert(paths.end(), {route.pattern, false, false, split(route.pattern, '/')});
      const auto first = path->parts.empty() ? "" : path->parts.front();
      path->takes_database = first == "{db}" || first == "{scope}";
      path->takes_partition = first == "{partition}" || first == "{scope}";
      if (path->takes_database || path->takes_partition) path->parts.erase(path->parts.begin());
    }
    for (const auto method : split(route.methods, ' ')) {
      path->methods.emplace_back(method, &route);
      if (method == "GET") path->methods.emplace_back("HEAD", &route);
    }
  }
  return paths;
}

}  // namespace

RouteMatch match_route(std::string_view method, const std::vector<std::string>& segments) {
  static const auto paths = compile_routes();
  const bool in_partition = segments.size() >= 3 && segments[1] == "_partition";
  const std::size_t scope_length = in_partition ? 3 : 1;
  RouteMatch match;
  for (const auto& path : paths) {
    const bool scoped = path.takes_database || path.takes_partition;
    if (scoped && (segments.empty() || !(in_partition ? path.takes_partition : path.takes_database))) continue;
    if (!path.matches(std::span(segments).subspan(scoped ? scope_length : 0), match.arguments)) continue;
    if (scoped) match.database = segments[0];
    if (const auto inner = std::ranges::find(path.parts, "{db}"); inner != path.parts.end()) {
      match.database = segments[static_cast<std::size_t>(inner - path.parts.begin())];
    }
    if (scoped && in_partition) match.partition = segments[2];
    for (const auto& [name, route] : path.methods) {
      if (name == method) match.route = route;
    }
    if (match.route == nullptr) match.allowed = path.allowed();
    break;
  }
  return match;
}

}  // namespace sectional
