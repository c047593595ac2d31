#include <algorithm>
#include <array>

#include "http/message/preconditions.hpp"
#include "http/openapi/embedded_files.hpp"
#include "http/routing/handlers.hpp"

namespace sectional::handlers {
namespace {

constexpr std::string_view kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

std::string content_type_of(std::string_view name) {
  constexpr auto kTypes = std::to_array<std::pair<std::string_view, const char*>>({
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".svg", "image/svg+xml"},
      {".png", "image/png"},
      {".json", "application/json"},
  });
  const auto* found = std::ranges::find_if(kTypes, [&](const auto& type) { return name.ends_with(type.first); });
  return found == kTypes.end() ? "application/octet-stream" : found->second;
}

bool ends_in_slash(std::string_view target) {
  return target.substr(0, target.find('?')).ends_with('/');
}

}  // namespace

Task<Response> dashboard(Request& request) {
  // The page's links are relative, so its URL must end in a slash.
  if (request.arguments.empty() && !ends_in_slash(request.head.target)) {
    Response moved{301, "", "text/plain"};
    moved.add_header("Location", request.url("/_utils/"));
    co_return moved;
  }
  const auto name = request.arguments.empty() ? "index.html" : request.joined_arguments();
  const auto files = dashboard_files();
  const auto file = std::ranges::find(files, name, &EmbeddedFile::name);
  if (file == files.end()) throw Error::not_found("missing");

  const bool is_cached = is_listed_in_if_none_match(request.head, file->digest);
  auto response = is_cached ? Response{304} : Response{200, std::string(file->content)};
  response.content_type = content_type_of(name);
  response.add_etag(file->digest);
  response.add_header("Cache-Control", "no-cache");
  response.add_header("Content-Security-Policy", kPolicy);
  response.add_header("X-Content-Type-Options", "nosniff");
  response.add_header("Referrer-Policy", "same-origin");
  co_return response;
}

}  // namespace sectional::handlers
