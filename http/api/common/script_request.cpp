#include "http/api/common/script_request.hpp"

#include <map>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "http/middleware/authentication.hpp"
#include "server/access/authenticator.hpp"
#include "server/catalog/database.hpp"
#include "server/rights/security.hpp"

namespace sectional {
namespace {

/// What CouchDB puts in `req.body` for a request that declares no body.
constexpr std::string_view kNoBody = R"("undefined")";

/// Writes the pairs as a JSON object. If a name is repeated, its last value wins.
template <class Pairs>
void put_pairs(JsonWriter& json, std::string_view name, const Pairs& pairs) {
  std::map<std::string_view, std::string_view> last;
  for (const auto& [key, value] : pairs) last[key] = value;
  json.key(name).begin_object();
  for (const auto& [key, value] : last) json.member(key, value);
  json.end_object();
}

/// The request's headers without those that carry credentials. Names are capitalised, like `Content-Type`.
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
      const bool is_design = &segment == &request.target.segments[1] && is_design_id(segment);
      if (is_design) json.value("_design");
      json.value(segment.substr(is_design ? kDesignPrefix.size() : 0));
    }
    json.end_array();
  }
  json.member("raw_path", request.head.target);
}

void put_info(JsonWriter& json, const Request& request, Budget& budget) {
  const auto& database = *request.database;
  const auto counters = database.counters(request.scope, budget);
  json.key("info").begin_object().member("db_name", database.name());
  json.member("doc_count", counters.documents).member("doc_del_count", counters.deleted);
  json.member("update_seq", database.token(database.update_sequence(request.scope, budget), request.token_form()))
      .end_object();
}

std::string request_json(const Request& request, const std::optional<std::string>& id, std::string_view body_json,
                         std::string_view form, Budget& budget) {
  std::string out;
  JsonWriter json(out);
  json.begin_object().member("method", request.head.method).member("uuid", random_uuid());
  id ? json.member("id", *id) : json.key("id").null();
  json.key("body").raw(body_json).member("peer", request.exchange.peer().address);
  put_paths(json, request);
  put_pairs(json, "query", request.target.parameters);
  put_pairs(json, "form", Target::of_form(form).parameters);
  put_pairs(json, "headers", visible_headers(request));
  auto cookies = cookies_of(request.head);
  std::erase_if(cookies, [](const auto& cookie) { return cookie.first == kSessionCookie; });
  put_pairs(json, "cookie", cookies);
  put_info(json, request, budget);
  json.key("userCtx").raw(user_context_json(request.author.user, request.database->name()));
  json.key("secObj").raw(request.database->security()->json()).end_object();
  if (!is_utf8(out)) throw Error::bad_request("A request to a design function must be valid UTF-8 throughout.");
  return out;
}

}  // namespace

std::string update_request_json(const Request& request, const std::optional<std::string>& id, std::string_view body,
                                Budget& budget) {
  const bool has_body = !request.head.content_length || !request.head.header("content-length").empty();
  return request_json(request, id, has_body ? json_string(body) : std::string(kNoBody),
                      request.head.media_type() == kFormType ? body : "", budget);
}

std::string filter_request_json(const Request& request, JsonView body, Budget& budget) {
  return request_json(request, std::nullopt, body ? body.text() : kNoBody, "", budget);
}

}  // namespace sectional
