#include "http/update_function.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "http/authentication.hpp"
#include "model/crypto.hpp"
#include "model/json_writer.hpp"
#include "model/text.hpp"
#include "server/access/authenticator.hpp"
#include "server/access/security.hpp"
#include "server/database.hpp"

namespace sectional {
namespace {

using namespace std::string_view_literals;

/// Headers that frame the message, or would act on the whole origin.
constexpr std::array kReservedHeaders{
    "connection"sv, "content-length"sv, "content-security-policy"sv, "date"sv,   "server"sv,
    "set-cookie"sv, "trailer"sv,        "transfer-encoding"sv,       "upgrade"sv};

/// Of pairs that share a name, the last counts.
template <class Pairs>
void put_pairs(JsonWriter& json, std::string_view name, const Pairs& pairs) {
  std::map<std::string_view, std::string_view> last;
  for (const auto& [key, value] : pairs) last[key] = value;
  json.key(name).begin_object();
  for (const auto& [key, value] : last) json.member(key, value);
  json.end_object();
}

/// With names as in `Content-Type`.
std::vector<std::pair<std::string, std::string>> visible_headers(const Request& request) {
  const auto settings = request.node.authenticator().settings();
  auto headers = request.head.headers;
  std::erase_if(headers, [&](const auto& header) {
    const auto& name = header.first;
    return name == "authorization" || name == "proxy-authorization" || name == "cookie" ||
           name == settings->proxy.token;
  });
  for (auto& [name, value] : headers) {
    for (std::size_t i = 0; i < name.size(); ++i) {
      if (i == 0 || name[i - 1] == '-') name[i] = static_cast<char>(std::toupper(name[i]));
    }
  }
  return headers;
}

void put_paths(JsonWriter& json, const Request& request) {
  for (const auto* name : {"path", "requested_path"}) {
    json.key(name).begin_array();
    for (const auto& segment : request.target.segments) {
      const bool is_design = &segment == &request.target.segments[1];
      if (is_design) json.value("_design");
      json.value(segment.substr(is_design ? kDesignPrefix.size() : 0));
    }
    json.end_array();
  }
  json.member("raw_path", request.head.target);
}

void put_info(JsonWriter& json, const Database& database, Budget& budget) {
  const auto counters = database.counters(Scope(), budget);
  json.key("info").begin_object().member("db_name", database.name());
  json.member("doc_count", counters.documents).member("doc_del_count", counters.deleted);
  json.member("update_seq", database.token(database.sequencer().settled(budget))).end_object();
}

void add_returned_header(Response& response, const std::string& name, const std::string& value) {
  const auto lower = lower_case(name);
  if (lower.empty() || lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    throw render_error("`" + excerpt(name) + "` is not a header's name.");
  }
  if (lower == "content-type") {
    const auto is_printable = [](char next) { return next >= 0x20 && next < 0x7f; };
    if (!std::ranges::all_of(value, is_printable)) throw render_error("`Content-Type` must be printable ASCII.");
    response.content_type = value;
  } else if (std::ranges::count(kReservedHeaders, lower) == 0 && !lower.starts_with("access-control-")) {
    response.add_header(lower == "cache-control" ? "Cache-Control" : name, value);
  }
}

Response returned_body(JsonView returned) {
  if (const auto json = returned["json"]) return Response::of_json(std::string(json.text()));
  if (const auto base64 = returned["base64"]) {
    auto bytes = base64.is_string() ? from_base64(base64.as_string()) : std::nullopt;
    if (!bytes) throw render_error("The response's `base64` is not Base64.");
    return {200, std::move(*bytes), "application/binary"};
  }
  const auto text = returned.is_object() ? returned["body"] : returned;
  if (text && !text.is_string()) throw render_error("The response, or its `body`, must be a string.");
  return {200, text ? text.as_string() : "", "text/html; charset=utf-8"};
}

}  // namespace

Error render_error(const std::string& reason) {
  return Error::internal("render_error", reason);
}

std::string update_request_json(const Request& request, const std::optional<std::string>& id, std::string_view body,
                                Budget& budget) {
  std::string out;
  JsonWriter json(out);
  json.begin_object().member("method", request.head.method).member("uuid", random_uuid());
  id ? json.member("id", *id) : json.key("id").null();
  // As in CouchDB, a request that announces no body at all has the text "undefined".
  const bool has_body = !request.head.content_length || !request.head.header("content-length").empty();
  json.member("body", has_body ? body : "undefined").member("peer", request.exchange.peer().address);
  put_paths(json, request);
  put_pairs(json, "query", request.target.parameters);
  put_pairs(json, "form", Target::of_form(request.head.media_type() == kFormType ? body : "").parameters);
  put_pairs(json, "headers", visible_headers(request));
  auto cookies = cookies_of(request.head);
  std::erase_if(cookies, [](const auto& cookie) { return cookie.first == kSessionCookie; });
  put_pairs(json, "cookie", cookies);
  put_info(json, *request.database, budget);
  json.key("userCtx").raw(user_context_json(request.author.user, request.database->name()));
  json.key("secObj").raw(request.database->security()->json()).end_object();
  if (!is_utf8(out)) throw Error::bad_request("A request to an update function must be valid UTF-8 throughout.");
  return out;
}

Response update_response(JsonView returned, int default_status) {
  auto response = returned_body(returned);
  const auto code = returned["code"];
  const auto status = code ? code.as_integer().value_or(0) : default_status;
  if (status < 200 || status > 599) throw render_error("The response's `code` must be from 200 to 599.");
  response.status = static_cast<int>(status);
  if (status == 204 || status == 304) response.body.clear();
  for (const auto& [name, value] : returned["headers"].members()) {
    add_returned_header(response, name.as_string(), value.is_string() ? value.as_string() : std::string(value.text()));
  }
  response.add_header("Content-Security-Policy", "sandbox");
  response.add_header("X-Content-Type-Options", "nosniff");
  return response;
}

}  // namespace sectional
