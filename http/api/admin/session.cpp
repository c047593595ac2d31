#include <array>

#include "base/json/json_writer.hpp"
#include "base/near_miss.hpp"
#include "http/middleware/authentication.hpp"
#include "http/routing/handlers.hpp"
#include "server/access/authenticator.hpp"
#include "server/rights/security.hpp"

namespace sectional::handlers {
namespace {

constexpr std::uint64_t kMostLoginBytes = 64 * 1024;

struct Login {
  std::string name;
  std::string password;
};

/// Extracts the login from `fields`, whose names are `names`. A form may have unrelated fields, so names are checked
/// for misspellings only if the user name or the password is missing.
Login login_of(const Options& fields, const std::vector<std::string>& names) {
  constexpr std::array<std::string_view, 3> kKnown{"name", "username", "password"};
  auto name = fields.text({"name", "username"});
  if (!name || !fields.text({"password"})) {
    for (const auto& field : names) refuse_near_miss("field", field, kKnown);
  }
  if (!name) throw Error::bad_request("request body must contain a username");
  return {std::move(*name), fields.text({"password"}).value_or("")};
}

Task<Login> read_login(Request& request) {
  request.body_limit = std::min(request.body_limit, kMostLoginBytes);
  Options fields(request.settings.max_json_depth());
  std::vector<std::string> names;
  if (request.head.media_type() == "application/json") {
    const auto body = co_await request.json_object_body();
    fields.add(body);
    for (const auto& member : body.members()) names.push_back(member.name.as_string());
    co_return login_of(fields, names);
  }
  if (request.head.media_type() != kFormType) {
    throw Error(ErrorKind::unsupported_media_type, "bad_content_type",
                "Content-Type must be 'application/x-www-form-urlencoded' or 'application/json'");
  }
  const auto body = co_await request.text_body();
  const auto form = Target::of_form(body);
  fields.add(form);
  for (const auto& [name, value] : form.parameters) names.push_back(name);
  co_return login_of(fields, names);
}

/// The redirect target in `?next=`. It must be on this server, or a login link could send its user anywhere.
std::optional<std::string> next_url(const Request& request) {
  const auto path = request.options().text({"next"});
  if (!path) return std::nullopt;
  if (!path->starts_with('/') || path->starts_with("//") || path->starts_with("/\\")) {
    throw Error::bad_request("`next` must be a path on this server.");
  }
  return request.url(*path);
}

Response redirected(Response response, const std::optional<std::string>& url) {
  if (!url) return response;
  response.status = 302;
  response.add_header("Location", *url);
  return response;
}

}  // namespace

Task<Response> get_session(Request& request) {
  const auto& user = request.author.user;
  if (!user.name && request.options().flag("basic") == true) throw Error::unauthorized("Please login.");
  std::string body;
  JsonWriter json(body);
  json.begin_object().member("ok", true).key("userCtx").raw(user_context_json(user));
  json.key("info").begin_object().key("authentication_handlers").begin_array();
  const auto settings = request.node.authenticator().settings();
  for (const auto handler : settings->handlers) json.value(name_of(handler));
  json.end_array();
  if (user.name) json.member("authenticated", request.authenticated_by);
  json.end_object().end_object();
  co_return Response::of_json(std::move(body));
}

Task<Response> post_session(Request& request) {
  const auto next = next_url(request);
  const auto login = co_await read_login(request);
  clear_session_cookie(request);
  const auto account = co_await log_in(request, login.name, login.password);
  start_session(request, *account);
  const auto context = user_context_json({account->name, account->roles});
  co_return redirected(Response::of_json(R"({"ok":true,)" + context.substr(1)), next);
}

Task<Response> delete_session(Request& request) {
  const auto next = next_url(request);
  clear_session_cookie(request);
  co_await log_out(request);
  co_return redirected(Response::ok(), next);
}

}  // namespace sectional::handlers
