#include "http/routing/router.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.hpp"

namespace sectional {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for_each_piece(text, separator, [&](std::string_view piece) { pieces.push_back(piece); });
  return pieces;
}

enum class Scoping { database, partition };

std::size_t scope_length(Scoping scoping) {
  return scoping == Scoping::partition ? 3 : 1;
}

/// A pattern with the route of each method that it takes.
struct Path {
  std::string_view pattern;
  bool takes_database = false;
  bool takes_partition = false;
  /// The segments after the database or the partition.
  std::vector<std::string_view> parts;
  std::vector<std::pair<std::string_view, const Route*>> methods;

  bool is_scoped() const { return takes_database || takes_partition; }
  bool takes(Scoping scoping) const {
    return !is_scoped() || (scoping == Scoping::partition ? takes_partition : takes_database);
  }
  bool fits(std::size_t length) const {
    return !parts.empty() && parts.back() == "{...}" ? length >= parts.size() : length == parts.size();
  }

  /// Whether the segments match, collecting placeholders' values in `arguments`. Requires `fits(segments.size())`.
  bool matches(std::span<const std::string> segments, std::vector<std::string_view>& arguments) const {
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

/// Indexes the paths by the number of segments that they can match. The last list serves all higher numbers.
std::vector<std::vector<const Path*>> by_length(const std::vector<Path>& paths, Scoping scoping) {
  const auto longest = std::ranges::max(paths, {}, [](const Path& path) { return path.parts.size(); }).parts.size();
  std::vector<std::vector<const Path*>> lists(scope_length(scoping) + longest + 2);
  for (const auto& path : paths) {
    if (!path.takes(scoping)) continue;
    for (std::size_t length = 0; length < lists.size(); ++length) {
      const auto own = path.is_scoped() ? length - scope_length(scoping) : length;
      if (own <= length && path.fits(own)) lists[length].push_back(&path);
    }
  }
  return lists;
}

const std::vector<Path>& compiled_paths() {
  static const auto paths = compile_routes();
  return paths;
}

}  // namespace

bool names_database(const Route& route) {
  const auto& path = *std::ranges::find(compiled_paths(), route.pattern, &Path::pattern);
  return path.is_scoped() || std::ranges::count(path.parts, "{db}") > 0;
}

RouteMatch match_route(std::string_view method, const std::vector<std::string>& segments) {
  const auto& paths = compiled_paths();
  static const std::array scopings{by_length(paths, Scoping::database), by_length(paths, Scoping::partition)};
  const bool in_partition = segments.size() >= 3 && segments[1] == "_partition";
  const auto scoping = in_partition ? Scoping::partition : Scoping::database;
  RouteMatch match;
  const auto& lists = scopings[static_cast<std::size_t>(scoping)];
  for (const Path* candidate : lists[std::min(segments.size(), lists.size() - 1)]) {
    const auto& path = *candidate;
    const bool scoped = path.is_scoped();
    if (!path.matches(std::span(segments).subspan(scoped ? scope_length(scoping) : 0), match.arguments)) continue;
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
