#include "http/cors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"
#include "server/access/authenticator.hpp"
#include "server/access/setting_list.hpp"

namespace sectional {
namespace {

bool lists(const std::vector<std::string>& list, std::string_view item) {
  return std::ranges::find(list, item) != list.end();
}

bool allows_origin(const AccessSettings::Cors& cors, const RequestHead& head) {
  const auto origin = head.header("origin");
  return !origin.empty() && (lists(cors.origins, "*") || lists(cors.origins, lower_case(origin)));
}

}  // namespace

std::optional<Response> answer_preflight(const Request& request) {
  const auto& head = request.head;
  if (head.method != "OPTIONS" || !request.settings.enable_cors.is("true")) return std::nullopt;
  const auto settings = request.node.authenticator().settings();
  const auto& cors = settings->cors;
  const auto headers = head.header("access-control-request-headers");
  const auto is_allowed = [&](const std::string& name) { return lists(cors.headers, name); };
  if (!allows_origin(cors, head) || !lists(cors.methods, head.header("access-control-request-method")) ||
      !std::ranges::all_of(split_setting_list(lower_case(headers)), is_allowed)) {
    return std::nullopt;
  }
  Response response{204};
  response.add_header("Access-Control-Allow-Methods", fmt::to_string(fmt::join(cors.methods, ", ")));
  if (!headers.empty()) response.add_header("Access-Control-Allow-Headers", headers);
  response.add_header("Access-Control-Max-Age", std::to_string(request.settings.cors_max_age_s()));
  return response;
}

void add_cors_headers(const Request& request, Response& response) {
  if (!request.settings.enable_cors.is("true")) return;
  response.add_header("Vary", "Origin");
  const auto settings = request.node.authenticator().settings();
  if (!allows_origin(settings->cors, request.head)) return;
  response.add_header("Access-Control-Allow-Origin", request.head.header("origin"));
  if (request.settings.cors_credentials.is("true")) response.add_header("Access-Control-Allow-Credentials", "true");
  response.add_header("Access-Control-Expose-Headers", settings->cors.exposed_headers);
}

}  // namespace sectional
