#include "http/middleware/cors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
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

/// `host[:port]` in lower case, without a port that the scheme implies.
std::string authority_of(std::string_view host, bool is_https) {
  const std::string_view implied = is_https ? ":443" : ":80";
  if (host.ends_with(implied)) host.remove_suffix(implied.size());
  return lower_case(host);
}

bool is_from_another_origin(const Request& request) {
  const auto& head = request.head;
  // Prefer `Sec-Fetch-Site`, which stays correct even behind a proxy that rewrites `Host`.
  const auto site = head.header("sec-fetch-site");
  if (site == "same-origin" || site == "none") return false;
  if (!site.empty()) return true;
  const auto origin = head.header("origin");
  if (origin.empty()) return false;
  // A proxy may terminate TLS without saying so, so a request that looks like plain HTTP may be from either scheme.
  const bool is_https = origin.starts_with("https://");
  if (!is_https && (!origin.starts_with("http://") || request.is_secure())) return true;
  const auto page = authority_of(origin.substr(origin.find("//") + 2), is_https);
  const auto forwarded = head.header("x-forwarded-host");
  return page != authority_of(head.header("host"), is_https) &&
         page != authority_of(trim(forwarded.substr(0, forwarded.find(','))), is_https);
}

bool is_listed(const Request& request) {
  return request.settings.enable_cors.is("true") &&
         allows_origin(request.node.authenticator().settings()->cors, request.head);
}

/// Whether this is a `POST` that a browser sends across origins without a preflight, as it does a form.
bool needs_no_preflight(const RequestHead& head) {
  const auto type = head.media_type();
  return head.method == "POST" && (type.empty() || type.starts_with(kFormType) ||
                                   type.starts_with("multipart/form-data") || type.starts_with("text/plain"));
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

void refuse_forged_request(const Request& request) {
  const auto& head = request.head;
  if (head.method == "GET" || head.method == "HEAD" || head.method == "OPTIONS") return;
  if (!is_from_another_origin(request)) return;
  if (is_listed(request) && (request.settings.cors_credentials.is("true") || !request.author.user.name)) return;
  // A browser never adds a bearer token by itself. It does add a remembered password or a proxy's credentials, but to a
  // preflighted request only if the preflight allowed credentials.
  const auto is_by = [&](AuthenticationHandler handler) { return request.authenticated_by == name_of(handler); };
  if (is_by(AuthenticationHandler::jwt) || (!is_by(AuthenticationHandler::cookie) && !needs_no_preflight(head))) return;
  throw Error::forbidden(
      "A page of another origin may not make this request. If it is yours, allow it in cors/origins, with "
      "cors/credentials. If it is this server's own, let the proxy pass on Host or X-Forwarded-Host.");
}

bool is_from_foreign_page(const Request& request) {
  return is_from_another_origin(request) && !is_listed(request);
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
